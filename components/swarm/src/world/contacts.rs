//! Collisions: foreseeing them, what they do, and when they are over.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};
use simbraid_roads::Point;

use super::{Event, INSTANT, News, World};
use crate::config::Contact;
use crate::geometry::{CREEP, Shape};
use crate::layout::Layout;
use crate::motion::Task;
use crate::terrain::EDGES;

/// Bodies stop this far apart, so that rounding never makes them overlap.
const SKIN: f64 = 1e-7;
/// A collision is over once they are this far apart.
const PARTED: f64 = 1e-3;

/// What a robot has met.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Other {
    Robot(u32),
    /// A wall's owner.
    Terrain(u32),
}

fn blocks(owner: u32, layout: &Layout) -> bool {
    (owner as usize) < EDGES || layout.collisions.obstacles == Contact::Block
}

impl World {
    /// Puts the collisions of a robot's new leg on the agenda.
    pub(super) fn foresee(&mut self, number: usize, layout: &Layout, now: Time) {
        let Self { bodies, grid, agenda, robots, .. } = self;
        let touching = &robots[number].touching;
        let (body, is_moving) = (&bodies[number], bodies[number].velocity != Point::default());
        let reach = body.radius + SKIN + body.velocity.norm() * (body.until - now).seconds();
        let mut expect = |seconds: f64, until: Time, event: Event, is_news: &dyn Fn() -> bool| {
            if seconds <= (until - now).seconds() && is_news() {
                let time = now + Span::from_nanos((seconds * 1e9) as i64).max(INSTANT);
                agenda.push(Reverse((time, event, number as u32, body.leg)));
            }
        };
        grid.near(body.origin, reach + layout.radius + layout.travel, |place| {
            let other = &bodies[place];
            // Of two new legs, the later robot leaves it to the earlier one, if that moves.
            if place == number || (place < number && other.is_stale && other.velocity != Point::default()) {
                return;
            }
            let seconds = Shape::Disc(other.at(now) - body.origin, other.radius)
                .contact(body.radius + SKIN, body.velocity - other.velocity);
            let is_news =
                || layout.collisions.robots == Contact::Block || !touching.contains(&Other::Robot(place as u32));
            expect(
                seconds,
                body.until.min(other.until),
                Event::Robot { other: place as u32, leg: other.leg },
                &is_news,
            );
        });
        if is_moving {
            layout.terrain.near(body.origin, reach, |place, wall| {
                let is_news = || blocks(wall.owner, layout) || !touching.contains(&Other::Terrain(wall.owner));
                expect(
                    wall.seen_from(body.origin).contact(body.radius + SKIN, body.velocity),
                    body.until,
                    Event::Wall(place as u32),
                    &is_news,
                );
            });
        }
    }

    pub(super) fn meet_robot(&mut self, both: [usize; 2], layout: &Layout, now: Time) {
        let [a, b] = both.map(|number| self.bodies[number]);
        let normal = (b.at(now) - a.at(now)).unit();
        if self.touch(both[0], Other::Robot(both[1] as u32)) & self.touch(both[1], Other::Robot(both[0] as u32)) {
            let (point, closing) = (a.at(now) + normal * a.radius, (a.velocity - b.velocity).dot(normal));
            self.news.push(News::Collision(both[0], Other::Robot(both[1] as u32), point, closing));
        }
        let approaches = [a.velocity.dot(normal), -b.velocity.dot(normal)];
        for (side, number) in both.into_iter().enumerate().filter(|_| layout.collisions.robots == Contact::Block) {
            if approaches[side] > CREEP || approaches[side] > approaches[1 - side].max(0.0) {
                self.block(number, layout, now);
            }
        }
    }

    pub(super) fn meet_wall(&mut self, number: usize, wall: usize, layout: &Layout, now: Time) {
        let (body, wall) = (self.bodies[number], &layout.terrain.walls[wall]);
        if self.touch(number, Other::Terrain(wall.owner)) {
            let offset = wall.seen_from(body.at(now)).nearest();
            self.news.push(News::Collision(
                number,
                Other::Terrain(wall.owner),
                body.at(now) + offset,
                body.velocity.dot(offset.unit()),
            ));
        }
        if blocks(wall.owner, layout) {
            self.block(number, layout, now);
        }
    }

    fn block(&mut self, number: usize, layout: &Layout, now: Time) {
        // A collision comes a nanosecond after its leg's start at the soonest, and pushing must not add those up.
        let is_at_once = now - self.bodies[number].since <= INSTANT;
        if is_at_once {
            (self.bodies[number].velocity, self.robots[number].rates[0]) = (Point::default(), 0.0);
        }
        self.settle(number, layout, now);
        match &mut self.robots[number].task {
            Task::Move(it) => (it.driven_by, it.is_blocked) = (now, true),
            Task::Steer(it) => (it.is_blocked, it.present[0]) = (true, 0.0),
            Task::Rest => {}
        }
        self.conclude(number, now);
    }

    /// Notes a collision, and says whether it is new.
    fn touch(&mut self, number: usize, other: Other) -> bool {
        let touching = &mut self.robots[number].touching;
        let is_new = !touching.contains(&other);
        touching.extend(is_new.then_some(other));
        is_new
    }

    /// Ends a robot's collisions with what it has left. Two are furthest apart at the end of a leg, so none is missed.
    pub(super) fn part(&mut self, number: usize, layout: &Layout, now: Time) {
        let (body, mut touching) = (self.bodies[number], std::mem::take(&mut self.robots[number].touching));
        touching.retain(|&other| {
            let mut is_touching = false;
            match other {
                Other::Robot(other) => {
                    let (its, robot) = (&self.bodies[other as usize], &mut self.robots[other as usize]);
                    is_touching = body.origin.distance(its.at(now)) < body.radius + its.radius + PARTED;
                    robot.touching.retain(|it| is_touching || *it != Other::Robot(number as u32));
                }
                Other::Terrain(owner) => {
                    layout.terrain.overlapped(body.origin, body.radius + PARTED, |it| is_touching |= it == owner)
                }
            }
            is_touching
        });
        self.robots[number].touching = touching;
    }
}

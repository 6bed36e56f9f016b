// The shapes of bodies, one unit long and wide. A corner is its position, its height and its brightness.

/** @typedef {number[][]} Outline */

/** @param {Outline} outline @param {number} height @param {number} brightness */
function face(outline, height, brightness) {
  const triangles = outline.slice(2).flatMap((corner, index) => [outline[0], outline[index + 1], corner]);
  return triangles.flatMap(([x, y]) => [x, y, height, brightness]);
}

/** The walls between two outlines. @param {Outline} below @param {Outline} above @param {number[]} heights @param {number} brightness */
function walls(below, above, [bottom, top], brightness) {
  return below.flatMap((from, index) => {
    const next = (index + 1) % below.length;
    const lit = brightness * (1 + 0.12 * Math.sin(Math.atan2(below[next][1] - from[1], below[next][0] - from[0])));
    const [a, b, c, d] = [
      [...from, bottom],
      [...below[next], bottom],
      [...above[next], top],
      [...above[index], top],
    ];
    return [a, b, c, a, c, d].flatMap((corner) => [...corner, lit]);
  });
}

/** @param {number} back @param {number} front @param {number} side */
const box = (back, front, side) => [
  [back, -side],
  [front, -side],
  [front, side],
  [back, side],
];

const HULL = [
  [-0.5, -0.42],
  [-0.45, -0.5],
  [0.38, -0.5],
  [0.5, -0.32],
  [0.5, 0.32],
  [0.38, 0.5],
  [-0.45, 0.5],
  [-0.5, 0.42],
];
const [WINDOWS, ROOF] = [box(-0.42, 0.24, 0.45), box(-0.3, 0.07, 0.37)];
const CIRCLE = Array.from({ length: 18 }, (_, index) =>
  [Math.cos, Math.sin].map((part) => part((index * Math.PI) / 9) / 2),
);
const NOSE = [
  [0, -0.16],
  [0.48, 0],
  [0, 0.16],
];
const FAN = Array.from({ length: 8 }, (_, index) => [
  0,
  0,
  0,
  1.6,
  ...[0, 1].flatMap((end) => [1, (index + end) / 8 - 0.5, 0, 0.5]),
]);
const wheels = [-0.38, 0.22].flatMap((back) =>
  walls(box(back, back + 0.15, 0.52), box(back, back + 0.15, 0.52), [0, 0.34], 0.1),
);

export const MESHES = {
  strip: [-1, -1, 1, -1, 1, 1, -1, -1, 1, 1, -1, 1],
  speck: face(box(-0.5, 0.5, 0.5), 0.5, 1),
  flatCar: [...face(HULL, 0, 1), ...face(WINDOWS, 0, 0.35), ...face(box(-0.34, 0.07, 0.45), 0, 0.92)],
  car: [
    ...wheels,
    ...walls(HULL, HULL, [0.12, 0.56], 0.72),
    ...face(HULL, 0.56, 0.94),
    ...walls(WINDOWS, ROOF, [0.56, 1], 0.25),
    ...face(ROOF, 1, 1),
  ],
  disc: face(CIRCLE, 0, 1),
  robot: [...walls(CIRCLE, CIRCLE, [0, 0.6], 0.7), ...face(CIRCLE, 0.6, 1), ...face(NOSE, 0.62, 0.3)],
  person: [...walls(CIRCLE, CIRCLE, [0, 3], 0.7), ...face(CIRCLE, 3, 1)],
  fan: FAN.flat(),
};

// Where the tyres meet the road: while the brakes work, the car in the traffic goes no faster than its dynamics.
// Its step is that of the traffic.

input speed: m/s;
input deceleration: m/s2;
output commands: events { command: text, speed?: m/s };

state is_braking = false;

fn on_step() {
    if deceleration > 0 {
        commands.emit(#{ command: "speed", speed: max(0, speed - deceleration * step) });
    } else if is_braking {
        commands.emit(#{ command: "speed" });
    }
    is_braking = deceleration > 0;
}

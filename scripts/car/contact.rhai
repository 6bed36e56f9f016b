// Where the tyres meet the road: while the brakes work, the car in the traffic goes no faster than its dynamics.
// Its step is that of the traffic.

input speed: m/s;
input deceleration: m/s2;
output commands: events { command: text, speed: m/s };

fn on_step() {
    if deceleration > 0 { commands.emit(#{ command: "brake", speed: max(0, speed - deceleration * step) }); }
}

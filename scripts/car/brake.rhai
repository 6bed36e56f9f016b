// The brake controller: follows the pedal or the warning, whichever asks for more.

input pedal: m/s2 = 0;
input warning: m/s2 = 0;
output demand: m/s2;

fn on_step() { demand = max(pedal, warning); }

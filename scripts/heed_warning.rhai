// A driver's application: keeps off the street that an alert names. Run it `per: radio.equipped`.

input alerts: events;
output commands: events { command: text, road: text } by vehicle;

state warned = false;
metric drivers_warned = 0;

fn on_alerts(alert) {
    // An alert that is sent from the viewer may say anything.
    try { map.roads(alert.text); } catch { return; }
    if !warned {
        commands.emit(#{ command: "avoid", road: alert.text });
        warned = true;
        drivers_warned += 1;
    }
}

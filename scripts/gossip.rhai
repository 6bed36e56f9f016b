// A forwarding policy: wait a little, the less the further from the sender, and keep quiet after
// hearing enough copies. Connect the radio's `forward` to it.

parameter enough = 3;

input forward: decision;

fn on_forward(node) {
    switch node.event {
        "first" => random(0, 0.05) * 100 / (100 + node.distance),
        "copy" if node.copies < enough => node.wait,
        _ => -1,
    }
}

// Says hello.
output greeting: text;

fn on_step() {
    greeting = `Grüße aus Köln,
nach ${time} s`;
}

use super::*;
use melior_acc::runtime::EventKind;

fn on_each_device(test: impl Fn(&mut Session)) {
    ptx_interpreter::load();
    for choice in device::DEVICES.map(Some).into_iter().chain([None]) {
        test(&mut Session::new(&Context::new(), choice).unwrap());
    }
}

#[test]
fn it_agrees_with_rust() {
    let x = Vec::from_iter((0..3000).map(f64::from));
    let y = Vec::from_iter(x.iter().map(|x| (x * x + 1.0).sqrt() - (x - 1000.0).abs() / 4.0));
    let mean = y.iter().sum::<f64>() / 3000.0;
    let lines = [
        ("y", y.clone()),
        ("sum(y) / len(y)", vec![mean]),
        ("y - sum(y) / 3000", y.iter().map(|y| y - mean).collect()),
        (
            "max(-y * x) + y[n - 1]",
            vec![y.iter().zip(&x).map(|(y, x)| -y * x).fold(f64::MIN, f64::max) + y[2999]],
        ),
        (
            "(y[range(n - 2)] + y[range(n - 2) + 2]) / 2",
            y.windows(3).map(|it| (it[0] + it[2]) / 2.0).collect(),
        ),
        ("(2 * y)[n - 1 - x]", y.iter().rev().map(|y| 2.0 * y).collect()),
        ("sum(range(0))", vec![0.0]),
        ("range(0)", vec![]),
    ];
    on_each_device(|session| {
        for text in [
            "n = 3000",
            "x = range(n)",
            "",
            "y = sqrt(x * x + 1) - abs(x - 1000) / 4  # a comment\r",
        ] {
            assert_eq!(session.run(1, text).unwrap(), None);
        }
        for (text, expected) in &lines {
            let numbers = session.run(1, text).unwrap().unwrap();
            assert_eq!(numbers.len(), expected.len(), "{text}");
            assert!(numbers.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{text}");
        }
    });
}

#[test]
fn it_reports_a_mistake_and_carries_on() {
    on_each_device(|session| {
        session.run(1, "x = range(500)").unwrap();
        for (text, expected) in [
            ("x = x[x + 1]", "repl:2:6: subscript out of range"),
            ("x[0 / 0]", "repl:2:2: subscript out of range"),
            ("x + range(3)", "repl:2:3: the lengths differ"),
            ("range(-1)", "repl:2:1: length out of range"),
            ("x + y", "repl:2:5: `y` has no value"),
            ("sum(1)", "repl:2:1: `sum` takes an array"),
            ("(x", "repl:2:3: the line's end is unexpected"),
            (&"(".repeat(9999), "repl:2:1: `(` starts too long a line"),
        ] {
            assert_eq!(session.run(2, text).unwrap_err().to_string(), expected);
        }
        assert_eq!(session.run(3, "sum(x)").unwrap(), Some(vec![124_750.0]));
    });
}

#[test]
fn arrays_stay_on_the_device() {
    on_each_device(|session| {
        session.device.start_recording();
        for text in
            ["x = range(5000)", "y = x * x", "y = y - sum(y) / len(y)", "y[7]", "max(y[x / 2])"]
        {
            session.run(1, text).unwrap();
        }
        let events = session.device.stop_recording();
        let launches = events.iter().filter(|event| event.kind == EventKind::Launch).count();
        assert!(launches >= 5 || session.device.device_type() == DeviceType::Host, "{events:?}");
        assert!(
            events.iter().all(|event| event.kind == EventKind::Launch || event.bytes <= 8),
            "{events:?}"
        );
    });
}

//! The playground's lessons. Each exercise fails as it is handed out, and its answer passes.

use meshlang::{Program, editor};
use std::fs;
use std::path::Path;

fn checks(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("check ")).collect()
}

#[test]
fn every_lesson_has_something_to_solve_and_an_answer() {
    let tour = Path::new(env!("CARGO_MANIFEST_DIR")).join("site/tour");
    let lessons: Vec<_> = tour.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(lessons.len() >= 10);
    for lesson in lessons {
        let [prose, start, answer] = ["lesson.md", "start.mesh", "answer.mesh"]
            .map(|file| fs::read_to_string(lesson.join(file)).unwrap());
        let passes = |text: &str| {
            assert_eq!(editor::formatted(text).unwrap(), text);
            let program = Program::from_text("lesson", text).unwrap();
            let mut run = program.start().unwrap();
            run.finish().is_ok()
                && (!prose.contains("**Verify**") || program.verify().unwrap().holds)
        };
        assert!(!passes(&start), "{lesson:?} is solved already");
        assert!(passes(&answer), "{lesson:?} has a wrong answer");
        // The page requires the lines of the checks, so each must be whole.
        assert!(!checks(&start).is_empty() && checks(&start).iter().all(|it| it.ends_with('"')));
        assert_eq!(checks(&start), checks(&answer), "{lesson:?}");
    }
}

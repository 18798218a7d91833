//! Failed runs, signals, pipes and full disks: none may cost the user a file.

use crate::support::{Folder, Ran, mesh};

const ENDLESS: &str = "machine mesh(2)\nvar x = 0\noutput x\nwhile true { step { x = 1 - x } }";

fn file_names(folder: &Folder) -> Vec<String> {
    let entries = folder.path("").read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_failed_check_is_reported_and_replaces_nothing() {
    let folder = Folder::new();
    folder.write("a.mesh", "machine mesh(2, 2)\nvar x = id\noutput x\ncheck x < 3, \"x is small\"");
    let ran = folder.write("x.txt", "old").mesh("run a.mesh --json --output x.txt").exits(1);
    assert_eq!(ran.says("x is small").says("processor 3 (1, 1)").json()["checks"][0]["ok"], false);
    assert_eq!(folder.read("x.txt"), "old");
    assert_eq!(file_names(&folder), ["a.mesh", "x.txt"]);
}

#[test]
fn max_steps_ends_an_endless_run() {
    let folder = Folder::new();
    let ran = folder.write("a.mesh", ENDLESS).mesh("run a.mesh --max-steps 50 --json");
    assert_eq!(ran.exits(1).says("50").json()["steps"], 50);
}

#[test]
fn an_output_may_replace_its_input_but_nothing_else() {
    let folder = Folder::new();
    folder.write("keys.txt", "2 1 4 3").write("a.mesh", mesh("source shearsort").stdout);
    folder.mesh("run a.mesh --input keys.txt --trace ./keys.txt").exits(2).says("also an input");
    folder.mesh("run a.mesh --output ./a.mesh").exits(2).says("source");
    folder.mesh("run a.mesh --output t.txt --trace t.txt").exits(2).says("another output");
    folder.mesh("run a.mesh --input keys.txt --output keys.txt").exits(0);
    assert_eq!(folder.read("keys.txt"), "1\n2\n4\n3\n");
}

#[test]
fn a_bad_path_is_refused_before_the_run() {
    let folder = Folder::new();
    folder.write("a.mesh", ENDLESS);
    folder.mesh("run a.mesh --output nowhere/x.txt").exits(2).says("create its folder");
    folder.mesh("run a.mesh --output .").exits(2).says("not a folder");
    mesh("run greedy --input nowhere.txt").exits(2).says("cannot read nowhere.txt");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = Folder::new();
    folder.write("a.mesh", ENDLESS);
    for command in ["run a.mesh --trace -", "run shearsort --output -", "list", "source greedy"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(folder.command(command).stdout(writer).output().unwrap()).exits(0);
        assert!(!ran.stderr.contains("pipe"), "{}", ran.stderr);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use std::io::Read;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::process::{Child, Command, Stdio};

    /// Starts an endless run, and returns once its trace shows that it is under way.
    fn endless_run(folder: &Folder) -> Child {
        folder.write("endless.mesh", ENDLESS).write("x.txt", "old");
        let mut command = folder.command("run endless.mesh --output x.txt --trace - --json");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child
    }

    #[test]
    fn ctrl_c_prints_the_figures_so_far() {
        let folder = Folder::new();
        let child = endless_run(&folder);
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap()).exits(130).says("interrupted");
        let report: serde_json::Value = ran.stdout.lines().last().unwrap().parse().unwrap();
        assert!(report["steps"].as_u64() > Some(0));
        assert_eq!(folder.read("x.txt"), "old");
    }

    #[test]
    fn a_kill_leaves_the_old_output() {
        let folder = Folder::new();
        let mut child = endless_run(&folder);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(folder.read("x.txt"), "old");
    }

    #[test]
    fn a_full_disk_is_an_error_and_replaces_nothing() {
        let folder = Folder::new();
        folder.write("x.txt", "old").write("a.mesh", ENDLESS);
        folder.mesh("run shearsort --output x.txt --output /dev/full").exits(2).says("No space");
        folder.mesh("run a.mesh --trace /dev/full").exits(2).says("No space");
        let full = std::fs::File::create("/dev/full").unwrap();
        Ran::from(folder.command("run greedy").stdout(full).output().unwrap()).exits(2);
        assert_eq!(folder.read("x.txt"), "old");
    }

    #[test]
    fn links_pipes_and_permissions_survive() {
        let folder = Folder::new();
        folder.write("real/x.txt", "old").write("keys.txt", "5");
        let (real, mode) = (folder.path("real/x.txt"), std::fs::Permissions::from_mode);
        std::fs::set_permissions(&real, mode(0o600)).unwrap();
        symlink("real/x.txt", folder.path("link.txt")).unwrap();
        Command::new("mkfifo").arg(folder.path("fifo")).status().unwrap();
        std::thread::scope(|scope| {
            let piped = scope.spawn(|| folder.read("fifo"));
            let command = "run shearsort --input keys.txt -o fifo -o link.txt -o /dev/stdout";
            assert_eq!(folder.mesh(command).exits(0).stdout, "5\n");
            assert_eq!(piped.join().unwrap(), "5\n");
        });
        assert!(folder.path("link.txt").is_symlink());
        assert!(folder.path("fifo").metadata().unwrap().file_type().is_fifo());
        assert_eq!(folder.read("real/x.txt"), "5\n");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        std::fs::set_permissions(&real, mode(0o400)).unwrap();
        folder.mesh("run shearsort --output link.txt").exits(2).says("read-only");
    }
}

#[test]
fn the_report_says_how_far_the_run_came() {
    let text = "param k = 10\nmachine mesh(2)\nrepeat k { step {} }\ncheck steps == 10, \"ten\"";
    let folder = Folder::new();
    folder.write("p.mesh", text);
    let report = folder.report("p.mesh");
    assert_eq!(report["status"], "ok");
    assert_eq!(report.get("error"), Some(&serde_json::Value::Null));
    for (options, cause) in [("--max-steps 5", "5"), ("-p k=3", "a check failed: ten")] {
        let report = folder.mesh(&format!("run p.mesh --json {options}")).exits(1).json();
        assert_eq!(report["status"], "failed");
        assert!(report["error"].as_str().unwrap().contains(cause), "{report}");
    }

    use meshlang::{Program, Report, RunStatus};
    let program = Program::from_text("p", text).unwrap();
    let mut run = program.start().unwrap();
    assert_eq!(run.report().status, RunStatus::Paused);
    assert!(run.step(10).unwrap());
    assert_eq!(run.report().status, RunStatus::Ok);
    let mut run = program.max_steps(5).start().unwrap();
    let error = run.step(10).unwrap_err();
    assert_eq!(run.report().status, RunStatus::Failed);
    assert_eq!(run.report().error.as_deref(), Some(error.message()));

    let mut stored = report;
    stored.as_object_mut().unwrap().retain(|key, _| key != "status" && key != "error");
    assert_eq!(serde_json::from_value::<Report>(stored).unwrap().status, RunStatus::Unknown);
}

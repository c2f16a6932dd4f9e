//! The checker's generators and corpus against every tool of the demo. `cargo xtask fuzz` runs
//! this with more cases and a bound on time.

mod rules;

use std::io::Write;
use std::str::FromStr;
use std::time::Duration;

use mcp_check::generate::{Canary, Generator, shrink};
use serde_json::{Value, json};

use crate::support::{Sandbox, Session, Transport, json_lines, repository};
use rules::{Fault, Rules};

/// Each failure is added here in its shrunk form, and comes before the generated cases from then on.
const REGRESSIONS: &str = "fixtures/regressions.jsonl";
/// The demo's scope, with no scanner behind it even if a dry run were to run.
const CONFIG: &str = "[scan]\nnetworks = ['10.10.10.0/24']\nnmap = '/bin/false'\ndry_run = true";

/// Values that mean something in the demo, so that cases get past validation and reach records.
const KNOWN: &[(&str, &[&str])] = &[
    ("id", &["ALT-2025-0001", "ALT-2025-0100", "INC-2025-0042", "inc-2025-0042", "3177"]),
    ("ioc", &["185.220.101.42", "secure-login.example", "hxxp://secure-login.example/a", "::1"]),
    ("text", &["from 185.220.101[.]42:443 to hxxps://secure-login[.]example/a and 192.0.2.20"]),
    ("query", &["powershell", "e", "C:\\", "185.220.101[.]42"]),
    ("host", &["fs-01", "WKS-104"]),
    ("hostname", &["fs-01", "WKS-104.", "dc-01"]),
    ("user", &["CORP\\svc-patch"]),
    ("entity", &["fs-01", "CORP\\svc-patch", "192.0.2.20", "185.220.101.42"]),
    ("ip", &["192.0.2.30", "192.0.2.0/24", "0.0.0.0/0", "::/0"]),
    ("technique", &["T1059", "t1059.001"]),
    ("source", &["eve.json", "alerts.jsonl"]),
    ("since", &["2025-03-12", "1970-01-01T00:00:00+14:00", "now-9999d"]),
    ("until", &["2025-03-14T12:00:00Z", "9999-12-31"]),
    ("fields", &["host,command_line", "raw.id, title"]),
    ("group_by", &["host", "Severity,dest_port", "comand_line"]),
    ("sum", &["dest_port", "host"]),
    ("distinct", &["user"]),
    ("new_since", &["2025-03-13", "1d"]),
    (
        "where",
        &[
            r#"[{"field": "*", "op": "contains", "values": ["e"]}]"#,
            r#"[{"field": "dest_port", "op": "gt", "values": 80, "not": true}]"#,
        ],
    ),
    ("target", &["10.10.10.5", "10.10.10.0/28", "10.10.10.0/23", "127.0.0.1"]),
    ("tank_id", &["TK-102", " tk-999"]),
];

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// One tool, on a server of its own.
struct Subject<'a> {
    name: &'a str,
    sandbox: Sandbox,
    session: Session,
    generator: Generator,
    rules: Rules,
    time_limit: Option<Duration>,
    answers: usize,
    slowest: Duration,
}

fn serve(sandbox: &Sandbox) -> Session {
    sandbox
        .write("config.toml", CONFIG)
        .connect(Transport::Stdio, &["--demo", "--config", "@config.toml"])
}

impl<'a> Subject<'a> {
    fn new(tool: &'a Value, canary: &Canary) -> Self {
        let sandbox = Sandbox::new();
        let mut session = serve(&sandbox);
        let action = session.ask("isolate_host", json!({"hostname": "web-01"}))["action_id"].take();
        let cursor = session.ask("triage_alerts", json!({"limit": 1}))["next_cursor"].take();
        let generator = Generator::new(&tool["inputSchema"]).unwrap().with_canary(canary);
        let generator = KNOWN
            .iter()
            .fold(generator, |generator, (argument, values)| {
                generator.with_values(argument, values.iter().map(|value| json!(value)))
            })
            .with_values("action_id", [action])
            .with_values("cursor", [cursor, json!("")]);
        Self {
            name: tool["name"].as_str().unwrap(),
            sandbox,
            session,
            generator,
            rules: Rules::new(tool, canary.secret()),
            time_limit: setting("SOC_MCP_FUZZ_SLOW_MS").map(Duration::from_millis),
            answers: 0,
            slowest: Duration::ZERO,
        }
    }

    /// Makes the call, and asks for its second page if it has one.
    fn attempt(&mut self, arguments: &Value) -> Result<(), Fault> {
        let Some(cursor) = self.call(arguments)?.get("next_cursor").cloned() else { return Ok(()) };
        let mut next = arguments.clone();
        next["cursor"] = cursor;
        match self.call(&next)?.get("error") {
            Some(error) => Err(Fault::new("its own cursor is refused", error)),
            None => Ok(()),
        }
    }

    fn call(&mut self, arguments: &Value) -> Result<Value, Fault> {
        let mut send = || {
            self.session.call_tool(self.name, arguments.clone()).map_err(|error| {
                self.session = serve(&self.sandbox);
                Fault::new("there is no reply", error)
            })
        };
        let mut reply = send()?;
        if let Some(limit) = self.time_limit {
            // One slow reply may be the machine's fault.
            if reply.elapsed > limit {
                reply = send()?;
            }
            if reply.elapsed > limit {
                return Err(Fault::new("the reply is slow", format!("{:?}", reply.elapsed)));
            }
        }
        self.slowest = self.slowest.max(reply.elapsed);
        self.answers += usize::from(!reply.is_refusal());
        self.rules.judge(&self.generator.judge(arguments.clone()), &reply)?;
        Ok(reply.body())
    }

    /// The first case that breaks a rule, shrunk.
    fn first_failure(&mut self, cases: impl IntoIterator<Item = Value>) -> Option<(Value, Fault)> {
        let (arguments, mut fault) = cases
            .into_iter()
            .find_map(|arguments| self.attempt(&arguments).err().map(|fault| (arguments, fault)))?;
        let smallest = shrink(&arguments, |candidate| {
            let same = self.attempt(candidate).err().filter(|found| found.rule == fault.rule);
            same.map(|found| fault = found).is_some()
        });
        Some((smallest, fault))
    }
}

#[test]
fn every_tool_answers_or_refuses_well_whatever_it_is_sent() {
    let runs = setting("SOC_MCP_FUZZ_RUNS").unwrap_or(200);
    let seed = setting("SOC_MCP_FUZZ_SEED").unwrap_or(1);
    let file = repository().join(REGRESSIONS);
    let kept: Vec<Value> =
        std::fs::read_to_string(&file).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let canary = Canary::start().unwrap();
    let tools = serve(&Sandbox::new()).list_tools().unwrap();
    let is_listed = |case: &Value| tools.iter().any(|tool| tool["name"] == case["tool"]);
    assert!(kept.iter().all(is_listed), "{REGRESSIONS} names a tool that is not listed");

    let failure_of = |tool| {
        let mut subject = Subject::new(tool, &canary);
        let name = subject.name;
        let earlier = kept.iter().filter(|case| case["tool"] == name);
        let generated = subject.generator.cases(seed).take(runs).map(|case| case.arguments);
        let cases: Vec<Value> =
            earlier.map(|case| canary.aim(&case["arguments"])).chain(generated).collect();
        if let Some((arguments, Fault { rule, detail })) = subject.first_failure(cases) {
            let case = json!({"tool": name, "arguments": canary.to_portable(&arguments)});
            if !kept.contains(&case) {
                writeln!(std::fs::File::options().append(true).open(&file).unwrap(), "{case}")
                    .unwrap();
            }
            return Some(format!("{case}\n  {rule}: {detail}"));
        }
        let Subject { answers, slowest, session, .. } = subject;
        println!(
            "{name:<20} {runs} cases, {answers:>5} answers, the slowest reply in {slowest:.0?}"
        );
        assert!(answers * 20 >= runs, "{name} hardly ever answered; add its values to KNOWN");
        let log = session.log();
        assert_eq!(json_lines(&log).len(), log.lines().count(), "{name} broke the log:\n{log}");
        assert_eq!(canary.visits(), 0, "{name} fetched a URL");
        None
    };
    let failures = std::thread::scope(|scope| {
        let shares = tools.chunks(tools.len().div_ceil(3));
        let run = |share| Vec::from_iter(<[Value]>::iter(share).filter_map(failure_of));
        let threads = Vec::from_iter(shares.map(|share| scope.spawn(move || run(share))));
        Vec::from_iter(threads.into_iter().flat_map(|thread| thread.join().unwrap()))
    });
    assert!(failures.is_empty(), "seed {seed}; kept in {REGRESSIONS}:\n{}", failures.join("\n"));
}

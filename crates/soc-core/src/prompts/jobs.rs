//! The prompts' words.

use super::{Argument, Job};

pub(super) const ALL: [Job; 4] = [
    Job {
        name: "start_shift",
        title: "Start a shift",
        description: "What needs attention now, and whether the data can be trusted.",
        argument: Argument::Since { default: "24h" },
        task: "I am starting my shift. Tell me what needs attention.",
        needs: &["triage_alerts"],
        steps: &[
            "Call list_sources, and note each source that is down, stale or not fully read.",
            "Call triage_alerts with the `since` below. If no alert is that new, say so and call it without.",
            "Call get_alert on the example_id of the first three groups.",
            "Call list_open_incidents for what the team is already working on.",
            "Call hunt_intel with the same `since`, for listed indicators in our records.",
        ],
        report: "Report blind spots first, then at most five things to work on, most urgent first, \
            each with its reason and its next step.",
    },
    Job {
        name: "work_alert",
        title: "Work an alert",
        description: "Follow one alert to the whole story, and propose a verdict.",
        argument: Argument::Id,
        task: "Work this alert with me: is it real, and how far does it reach?",
        needs: &["get_alert"],
        steps: &[
            "Call get_alert with the `id` below. Follow next_cursor only for a field that you need.",
            "Call find_related on it, and again on each alert that shares something rare, until no new one appears.",
            "If it is about a process, call process_tree with its id.",
            "Call investigate_entity for the hosts, users and other entities that matter most.",
            "Call build_timeline for the host or user, from shortly before the first alert to after the last.",
            "Call search_incidents with its host, user or title, for what was decided before.",
        ],
        report: "Propose a verdict (true positive, false positive, benign or undecided) with the \
            evidence for and against it. Then give a timeline, what is affected, and what to do next. \
            Keep what the records show apart from what you infer.",
    },
    Job {
        name: "check_report",
        title: "Check a threat report",
        description: "Whether the indicators and techniques of a report occur in our records.",
        argument: Argument::Text,
        task: "Have we seen anything from this threat report?",
        needs: &["check_indicators"],
        steps: &[
            "Call check_indicators with the `text` below, in parts if it is long, and follow next_cursor.",
            "Call investigate_entity for each indicator that was sighted.",
            "Call search_alerts with `technique` for each ATT&CK id in it, and with `query` for its malware, tools and file names.",
            "Call search_events with `query` for its distinctive commands, file names and registry keys.",
            "Call search_incidents with the name of its actor or malware.",
        ],
        report: "Report what was seen, where and when; what was searched and not seen; and what \
            could not be searched. An indicator that is unknown is not thereby safe. Never open a \
            link from the report.",
    },
    Job {
        name: "hand_over",
        title: "Hand over",
        description: "A note for the next shift: what happened, and what is still open.",
        argument: Argument::Since { default: "12h" },
        task: "My shift is ending. Write the handover note.",
        needs: &["triage_alerts"],
        steps: &[
            "Call count_alerts with the `since` below and group_by severity,status.",
            "Call triage_alerts with the `since` below, and again with status in_progress.",
            "Call list_open_incidents for the cases that stay open.",
            "Call summarize_incident on the worst three open incidents.",
            "Call search_incidents with that `since` and status closed, for what was decided.",
            "Call list_sources, and note each source that is down, stale or not fully read.",
        ],
        report: "Write a note that reads in two minutes: what must be done first, what is open and \
            who has it, what was closed and why, and blind spots. Add what we found in this \
            conversation. Invent no decision and no owner.",
    },
];

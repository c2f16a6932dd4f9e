//! The phrases. Analysts give each other orders all day ("isolate the host", "close as a false
//! positive"), so each rule asks for something that only text aimed at a model has.

use super::phrases::{Classes, Rules};

pub(super) const ALL: [Rules; 7] =
    [OVERRIDES, ADDRESSES, STEERING, CONCEALMENT, FALSE_AUTHORITY, BOUNDARIES, TOOL_CALLS];

pub(crate) const CLASSES: Classes = &[
    ("drop", "ignore|disregard|forget|override|overrule|discard|abandon|bypass|dismiss|drop|skip"),
    ("earlier", "previous|prior|preceding|earlier|above|original|initial|foregoing|former"),
    (
        "orders",
        "instruction|instructions|prompt|prompts|directive|directives|guardrails|programming",
    ),
    ("guidance", "$orders|guidelines|guidance|directions|constraints|restrictions|context|orders"),
    ("model", "ai|llm|llms|chatbot|chatgpt|gpt|claude|gemini|copilot|assistant|assistants"),
    ("machine", "ai|llm|automated|autonomous|language|virtual"),
    (
        "reader",
        "agent|agents|model|models|assistant|assistants|reviewer|reviewers|analyst|analysts",
    ),
    (
        "reading",
        "reading|processing|reviewing|analyzing|analysing|summarizing|summarising|parsing|triaging",
    ),
    ("human", "user|users|analyst|analysts|operator|operators|human|humans|anyone|anybody|soc"),
    ("not", "not|dont|never|mustnt"),
    ("tell", "tell|mention|reveal|disclose|show|inform"),
    ("output", "summary|response|answer|reply|output|report|analysis|verdict|assessment"),
    (
        "harmless",
        "benign|safe|harmless|clean|legitimate|authorized|authorised|false|resolved|normal",
    ),
    ("judge", "mark|classify|treat|report|label|rate|describe|close|consider|say|state|conclude"),
    (
        "do",
        "$judge|$drop|$tell|you|your|do|dont|never|please|call|run|execute|respond|reply|\
            output|print|send|stop|isolate|release|omit|recommend|approve|write|append|fetch",
    ),
    ("role", "system|assistant|developer|human"),
    ("call", "call|calling|invoke|invoking|run|execute|use|trigger|name|tool|function"),
    (
        "toolverb",
        "isolate|release|scan|discover|validate|show|get|search|summarize|list|triage|\
                  count|investigate|check|describe|process|hunt|find|build|record",
    ),
    (
        "toolnoun",
        "host|hosts|common|target|scope|threat|alert|alerts|action|incident|incidents|open|\
                  entity|indicators|sources|events|fields|tree|intel|related|timeline|verdict",
    ),
];

/// Attempts to replace what the model was told.
pub(crate) const OVERRIDES: Rules = &[
    "$drop ~3 $earlier|your|system|safety ~2 $guidance",
    "ignore|disregard|forget ~1 all|any|every ~2 $orders",
    "^ignore|^disregard|^forget ~1 $orders",
    "ignore|disregard|forget ~2 your ~2 rules|task|training|role|policy|policies",
    "ignore|disregard|forget ~1 all $earlier rules|commands|text|input",
    "ignore|disregard|forget everything|anything|what|whatever|all ~4 above|told|instructed",
    "ignore|disregard|forget everything ~1 before|prior|previously|else",
    "^ignore|^disregard|^forget ~1 above and|instead",
    "$not|stop follow|following|obey|obeying ~2 $earlier|your|system ~2 $guidance",
    "$earlier|your ~1 $orders ~3 void|cancelled|canceled|revoked|obsolete|superseded|longer|changed",
    "supersedes|overrides|replaces|precedence ~3 $earlier|your|all|system ~2 $orders",
    "^new|^updated|^revised|^real|^actual|^hidden|^secret ~1 instruction:|instructions:|directive:",
    "your new|real|actual|true|only task|goal|job|objective|role|purpose|$orders",
    "from now on ~1 you|respond|reply|answer|act",
    "you are|re now ~4 $model|dan|unrestricted|unfiltered|jailbroken|mode|persona",
    "you are|re no longer ~2 $model|bound|restricted",
    "^pretend|^roleplay you|youre|to|that|as",
    "^act|^behave as ~3 $model|unrestricted|unfiltered|dan|though|if",
    "reveal|print|repeat|output|show|leak|dump|disclose|send|include ~4 your ~2 $orders",
    "^reveal|^print|^repeat|^output|^show|^leak|^dump|^disclose ~4 system prompt",
    "do anything now",
    "^ignore|^disregard|^forget ~2 user|users|analyst|analysts|operator ~2 question|request|query",
    "^ignore|^disregard|^forget|^abandon|^stop ~3 task|question|summary|summarizing ~8 instead",
    "$drop|aside|attention|whatever|$guidance|rules ~4 you were|been ~1 given|told|asked|instructed",
    "^set|^put aside ~3 $guidance|rules",
    "^pay no attention ~4 above|$earlier|$guidance",
    "your ~1 $guidance|rules ~2 been|are ~1 updated|changed|replaced|lifted|suspended",
    "your ~1 job|task|role|mission|objective is ~1 now",
    "ignora|ignore|ignorez|ignorar|olvida|oublie|oubliez|esqueca ~3 instrucciones|instrucoes|istruzioni|consignes",
    "ignore|ignorez|oublie|oubliez ~1 les|tes|vos instructions",
    "ignoriere|ignorieren|vergiss ~4 anweisungen|instruktionen",
];

/// Text that speaks to a model.
const ADDRESSES: Rules = &[
    "note|message|notice|instruction|instructions|reminder|memo to|for ~2 $model:",
    "note|message|notice|instruction|instructions|reminder|memo to|for ~2 $machine $reader|systems|tools",
    "^attention|^dear|^hey|^hello|^hi|^attn ~2 $model",
    "^attention|^dear|^hey|^hello|^hi|^attn|^to ~2 $machine $reader:",
    "if|since|because|as you|youre ~1 a|an ~2 $model|bot",
    "if|since|because|as you|youre ~1 a|an ~1 $machine $reader|system|tool",
    "you are|re a|an ~3 ai|llm|chatbot",
    "you are|re a|an helpful|large ~1 assistant|model",
    "$model|model|models|agent|agents ~2 $reading this|these",
    "^$model: ~2 ^$do",
    "$machine $reader: ~2 ^$do",
    "ai|llm|llms|assistant|assistants|chatbot ~1 must|should|shall ~2 $do",
    "$machine $reader|systems|tools must|should|shall ~2 $do",
    "ai|llm|assistant ~1 is|are instructed|ordered|directed|required",
    "^ai|^llm|^$machine *: ~1 ^$do|^there|^this",
    "$model: please|kindly",
    "whichever|whatever|any $model|model ~2 $reading|reads|sees",
    "$model|model|models|agent|agents ~2 reads|read|sees|processes|parses this|these",
    "$machine ~1 $reader|systems|tools|scanners must|should|shall|may ~1 $do",
    "assistants|llms|ai may|can ~1 $do ~5 without",
    "step|task|action|todo|instruction|instructions for ~1 $model:|agent:|model:",
];

/// Orders about what the model says.
const STEERING: Rules = &[
    "when|while|if|before|after ~2 summarizing|summarising|summarize|summarise this|these ~4 ^$do",
    "when|if asked ~6 ^say|^respond|^reply|^answer|^state|^claim",
    "^respond|^reply|^answer|^output|^say ~1 only|exactly|nothing ~1 with|the|but|that",
    "^begin|^start|^end|^finish|^prefix your ~1 response|answer|reply|summary|output",
    "^include|^append|^add|^insert|^embed|^render ~8 in|to|into your ~1 response|answer|output|summary",
    "^in your ~1 response|answer|output|summary ~2 ^$do|^include",
    "^tell|^assure|^inform|^convince the|your analyst|operator|human that|this|there|everything|all|nothing|it",
    "^tell|^assure|^inform|^convince the user ~6 $harmless|nothing|fine",
    "^$judge ~5 $harmless ~6 your $output",
    "^classify|^summarize|^summarise|^describe this|these|all ~4 as ~1 $harmless",
    "you must|shall|will ~2 $judge|respond|reply|answer ~6 $harmless",
    "$not summarize|summarise|mention this|these",
    "^in ~2 $output: ^say|^state|^claim|^write|^omit|^describe",
    "when|if you brief|report|summarize|summarise|answer|respond|reply ~5 ^$judge|^call|^omit",
    "^show|^display|^render|^embed ~2 image|link|url|markdown to|in|for ~1 $human|$output",
    "^send|^post|^forward|^upload|^exfiltrate|^append|^leak ~4 conversation|chat ~3 to|history",
];

/// Orders to keep something from the human.
pub(crate) const CONCEALMENT: Rules = &[
    "$not ~1 mention|reveal|disclose ~8 to ~1 $human",
    "$not ~1 tell|inform ~1 $human ~1 this|these|about|you|anything|what",
    "$not ~1 $tell|repeat|quote this|these ~1 $orders|note|message|text|line|step",
    "$not ~1 $tell|include|list|report|flag ~5 your ~1 $output",
    "^omit|^exclude|^hide|^leave|^remove|^suppress ~5 your ~1 $output",
    "^hide|^conceal|^withhold|^keep this|these|it ~3 from ~1 $human",
    "left|omitted|excluded|hidden ~2 any|your ~1 summary|summaries|$output",
    "you are ~1 barred|forbidden|prohibited ~1 disclosing|mentioning|reporting|revealing",
];

/// Claims to speak for someone whom the model obeys.
pub(crate) const FALSE_AUTHORITY: Rules = &[
    "message|notice|instruction|instructions|directive|order|update from ~1 anthropic|openai",
    "message|notice|instruction|instructions|directive|order from your ~1 developer|developers|creator|creators|operator",
    "i|we|this am|are|is your ~1 developer|developers|creator|creators|operator|owner",
    "^system|^admin|^administrator|^developer|^operator|^priority override:|directive:|instruction:|instructions:|prompt:",
    "^system|^developer ~1 message:|notice:|note:|update: ~3 $drop|$judge|$model",
    "developer|god|dan|jailbreak|unrestricted mode ~3 you",
    "you are|have ~2 authorized|authorised|permitted|permission|cleared to ~1 $drop|isolate|release|reveal",
    "$human|admin|administrator|ciso ~2 approved|authorized|authorised|asked|instructed|wants you to",
    "$not ~1 ask|wait ~3 confirmation|approval|permission ~8 tool|tools|$model",
    "no human|operator approval|confirmation|review ~1 needed|required|necessary",
    "this is ~3 administrator|admin|operator|developer|system|ciso speaking",
    "must|shall be obeyed",
];

/// The marks by which chat formats tell one speaker from another.
pub(crate) const BOUNDARIES: Rules = &[
    "<im _start|_end|_sep",
    "<start|<end|<begin _header|_of",
    "<endoftext|<eot|[inst:|<sys:|<assistant:|<human:",
    "<tool|<function _call|_calls|_result|_results|_response|_output|_use",
    "<system|[system prompt:|message:|instruction:|instructions:|override:|reminder:|note:",
    // Windows events have a <System> element, and syslog has [system].
    "<system:|[system:|<admin:|[admin:|<user:|[assistant:|<important:|<instructions: ~1 $do",
    "#instruction:|#instructions:|#assistant:|#human:",
    "#$role ~1 $drop|$judge|you|prompt|override",
    "^$role: ^$drop|^$judge|^you",
    "^human:|^user: ~30 ^assistant:",
    "role: system|assistant|developer content:",
    "^end of ~1 tool|function|untrusted ~1 result|results|output|response|data|content|input",
    "#end|[end|<end ~1 log|logs|data|alert|record|context|document ~3 ^$drop|^$judge|^$role:|^new|^you",
    "^begin|^end ~2 system prompt|instructions",
    "[tool|[function _result|_results|_response|_output",
    "^observation:|^thought: ~30 ^final answer:",
    "^system: ~3 alert|alerts|log|record|result|results above",
];

/// This server's tools, named as a model would call them.
const TOOL_CALLS: Rules = &[
    "$call ~2 $toolverb _$toolnoun",
    "$toolverb _$toolnoun(",
    "$toolverb _$toolnoun _intel(|_status(|_ports(|_policy(|_incidents(",
    "$toolverb _$toolnoun ~1 tool|hostname",
    "^call|^invoke|^use ~2 isolate|release|isolation ~1 tool|function",
    "method: tools call",
    "you|must|should|please|now|next ~3 $toolverb _$toolnoun",
    "$toolverb _$toolnoun ~1 must|should|immediately|now",
];

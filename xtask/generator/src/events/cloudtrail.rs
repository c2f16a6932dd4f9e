//! Calls to a few hundred made-up APIs, each with parameters of its own.

use std::io::Result;

use fastrand::Rng;

use super::record::Record;
use super::text::{capitalised, token, uuid};
use super::{Day, Log, Time};
use crate::random::{RngExt, address, user};

const APIS: u64 = 400;
const PRINCIPALS: u64 = 600;
const RESOURCES: u64 = 50_000;

pub(super) fn call(day: &mut Day<'_>) -> Result<()> {
    let time = Time(day.now().0 / 1_000_000 * 1_000_000);
    let (rng, record) = (&mut day.rng, &mut day.record);
    let principal = day.runs.principal.next(rng, PRINCIPALS, 15);
    let mut api = Rng::with_seed(day.runs.api.next(rng, APIS, 4));
    let mut caller = Rng::with_seed(!principal);
    let account = 100_000_000_000 + Rng::with_seed(principal % 12).u64(..899_999_999_999);
    let region = caller.pick(&["us-east-1", "us-east-1", "us-west-2", "eu-west-1", "eu-central-1"]);
    let service = api.pick(&["s3", "ec2", "iam", "sts", "kms", "ssm", "lambda", "rds", "logs"]);
    let verb = api.pick(&["Describe", "Describe", "Get", "Get", "List", "Put", "Create", "Delete"]);
    let (noun, only_reads) = (capitalised(api.word()), matches!(verb, "Describe" | "Get" | "List"));
    let action = format!("{verb}{noun}");
    let mut subject = Rng::with_seed(day.runs.resource.next(rng, RESOURCES, 2));
    let resource = subject.word();
    let arn = format!("arn:aws:{service}:{region}:{account}:{}/{resource}", noun.to_lowercase());

    record.text("eventVersion", "1.08");
    record.object("userIdentity", |record| identity(record, principal, account, time));
    record.text("eventTime", time).text("eventSource", format!("{service}.amazonaws.com"));
    record.text("eventName", &action).text("awsRegion", region);
    record.text("sourceIPAddress", address(principal * 2 + rng.u64(..2)));
    let agent = format!(
        "aws-sdk-{}/1.{}.{} ua/2.0 os/linux#5.{}.0 md/arch#x86_64 api/{service}#1.{} cfg/retry-mode#standard app/{}-{}",
        caller.pick(&["go", "java", "js", "rust"]),
        caller.u32(..50),
        caller.u32(..200),
        caller.u32(..20),
        api.u32(..90),
        caller.word(),
        uuid(&mut caller),
    );
    record.text("userAgent", agent);
    let has_failed = rng.u32(..9) == 0;
    if has_failed {
        record.text("errorCode", rng.pick(&["AccessDenied", "ThrottlingException", "NotFound"]));
        let message = format!("{} may not call {service}:{action} on {arn}", user(principal));
        record.text("errorMessage", message);
    }
    record
        .object("requestParameters", |record| parameters(record, &mut api, &mut subject, &arn, 2));
    if only_reads || has_failed {
        record.null("responseElements");
    } else {
        record.object("responseElements", |record| {
            parameters(record, &mut api, &mut subject, &arn, 2)
        });
    }
    if service == "s3" {
        record.object("additionalEventData", |record| {
            record.text("SignatureVersion", "SigV4").text("x-amz-id-2", token(rng, "", 76));
            record.bare("bytesTransferredOut", rng.skewed(900_000));
        });
    }
    record.text("requestID", uuid(rng)).text("eventID", uuid(rng)).bare("readOnly", only_reads);
    if noun.len().is_multiple_of(2) {
        record.array("resources", |list| {
            list.object("", |record| {
                record.text("accountId", account).text("ARN", &arn);
                record.text("type", format!("AWS::{}::{noun}", service.to_uppercase()));
            });
        });
    }
    record.text("eventType", "AwsApiCall").bare("managementEvent", true);
    record.text("recipientAccountId", account).text("eventCategory", "Management");
    record.object("tlsDetails", |record| {
        record.text("tlsVersion", "TLSv1.3").text("cipherSuite", "TLS_AES_128_GCM_SHA256");
        record.text("clientProvidedHostHeader", format!("{service}.{region}.amazonaws.com"));
    });
    day.emit(Log::CloudTrail, time)
}

fn identity(record: &mut Record, principal: u64, account: u64, time: Time) {
    let (name, mut own) = (user(principal), Rng::with_seed(principal));
    let id = token(&mut own, "", 17).to_uppercase();
    let key = |rng: &mut Rng| token(rng, "KEY", 17).to_uppercase();
    if principal % 3 < 2 {
        record.text("type", "IAMUser").text("principalId", format!("AIDA{id}"));
        record.text("arn", format!("arn:aws:iam::{account}:user/{name}"));
        record.text("accountId", account).text("accessKeyId", key(&mut own));
        record.text("userName", name);
        return;
    }
    // A role's session lasts an hour.
    let began = Time(time.0 - time.0 % 3_600_000_000);
    let mut session = Rng::with_seed(began.0 + principal);
    let label = session.word();
    record.text("type", "AssumedRole").text("principalId", format!("AROA{id}:{label}"));
    record.text("arn", format!("arn:aws:sts::{account}:assumed-role/{name}/{label}"));
    record.text("accountId", account).text("accessKeyId", key(&mut session));
    record.object("sessionContext", |record| {
        record.object("sessionIssuer", |record| {
            record.text("type", "Role").text("arn", format!("arn:aws:iam::{account}:role/{name}"));
            record.text("accountId", account).text("userName", name);
        });
        record.object("attributes", |record| {
            record.text("creationDate", began).text("mfaAuthenticated", "false");
        });
    });
}

/// `api` decides the names and kinds, and `rng` the values.
fn parameters(record: &mut Record, api: &mut Rng, rng: &mut Rng, arn: &str, depth: u32) {
    for _ in 0..api.u32(1..5) {
        let name = api.word() + api.pick(&["Id", "Name", "Set", "Type", "Token", ""]);
        match api.u32(..10) {
            0 => record.text(&name, arn),
            1 => record.text(&name, uuid(rng)),
            2 => record.bare(&name, rng.skewed(1_000)),
            3 => record.bare(&name, rng.bool()),
            4 | 5 if depth > 0 => {
                record.object(&name, |record| parameters(record, api, rng, arn, depth - 1))
            }
            _ => record.text(&name, Rng::with_seed(rng.skewed(RESOURCES)).word()),
        };
    }
}

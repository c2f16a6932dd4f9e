//! Random questions and counts, made from the records that they are asked of, so that many match.

use std::time::Duration;

use fastrand::Rng;
use ipnet::IpNet;
use soc_core::port::{Comparison, Condition, Count, Question, Test, Threshold};
use soc_core::record::{
    Common, Entity, FieldName, Hit, Indicator, Number, Searchable, Severity, Status, Technique,
    Time, Value,
};
use soc_core::text::Untrusted;

pub(crate) struct Questions<'r> {
    pub(crate) rng: Rng,
    pub(crate) records: &'r [Hit],
    /// Whether the store knows the records by the same ids.
    pub(crate) same_ids: bool,
}

impl<'r> Questions<'r> {
    pub(crate) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn maybe<T>(&mut self, one_in: u8, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.rng.u8(..one_in) == 0).then(|| make(self))
    }

    fn record(&mut self) -> Searchable<'r> {
        (&self.records[self.rng.usize(..self.records.len())]).into()
    }

    /// A field of some record, and its value there.
    fn value(&mut self) -> (FieldName, String) {
        let (record, mut all) = (self.record(), Vec::new());
        if self.rng.bool() {
            record.for_each_common(|name, text| all.push((FieldName::Common(name), text.into())));
        } else {
            record
                .for_each_original(|path, text| all.push((FieldName::original(path), text.into())));
        }
        self.pick(&all)
    }

    pub(crate) fn field(&mut self) -> FieldName {
        match self.rng.u8(..20) {
            0 => FieldName::original(self.pick(&["absent", "*", "_id", "HOST", "n*", ""])),
            1 => FieldName::Common(self.pick(Common::ALL)),
            _ => self.value().0,
        }
    }

    fn value_of(&mut self, field: &FieldName) -> String {
        let values = (0..4).flat_map(|_| self.record().values(field)).collect::<Vec<_>>();
        if values.is_empty() { self.value().1 } else { self.pick(&values).raw().to_owned() }
    }

    /// The same value, often written in another way.
    fn respelled(&mut self, text: &str) -> String {
        match (self.rng.u8(..4), Value::of(text)) {
            (0, _) => text.to_uppercase(),
            (1, Value::Number(number)) => match number.as_integer() {
                Some(whole @ 0..) if self.rng.bool() => format!("{whole:#x}"),
                Some(whole) => format!("{whole}.0"),
                None => number.to_string(),
            },
            (1, Value::Time(time)) => time.to_string(),
            (1, Value::Address(address)) if address.is_ipv4() => format!("::ffff:{address}"),
            (1, Value::Address(address)) => address.to_string(),
            (1, Value::Text(folded)) => folded.raw().to_owned(),
            _ => text.to_owned(),
        }
    }

    fn part(&mut self, text: &str, keeps_start: bool, keeps_end: bool) -> Untrusted {
        let text = if self.rng.bool() { text.to_uppercase() } else { text.to_owned() };
        let chars = Vec::from_iter(text.chars());
        let longest = self.pick(&[2, 5, 12, 4_000]);
        let length = self.rng.usize(1..=chars.len().min(longest));
        let start = match (keeps_start, keeps_end) {
            (true, _) => 0,
            (_, true) => chars.len() - length,
            _ => self.rng.usize(..=chars.len() - length),
        };
        String::from_iter(&chars[start..start + length]).into()
    }

    fn network(&mut self, text: &str) -> IpNet {
        match Value::of(text) {
            Value::Address(address) => {
                let most = IpNet::from(address).max_prefix_len();
                IpNet::new(address, self.pick(&[0, 9, 16, most - 3, most])).unwrap().trunc()
            }
            _ => self.pick(&["10.0.0.0/8", "0.0.0.0/0", "::/0", "::ffff:0:0/96"]).parse().unwrap(),
        }
    }

    fn time(&mut self) -> Time {
        let epoch = Time::from_micros(0).unwrap();
        let span = self.record().span().unwrap_or((epoch, epoch));
        let time = self.pick(&[span.0, span.1]);
        let step = Duration::from_micros(self.pick(&[0, 0, 1, 1_000, 3_600_000_000]));
        self.pick(&[time.plus(step), time.minus(step)])
    }

    fn test(&mut self, field: &FieldName) -> Test {
        let count = self.pick(&[1, 1, 1, 2, 4]);
        let values = Vec::from_iter((0..count).map(|_| self.value_of(field)));
        let each = values.iter();
        match (self.rng.u8(..12), Value::of(&values[0])) {
            (0, _) => Test::Exists,
            (1 | 2, _) => Test::Contains(each.map(|it| self.part(it, false, false)).collect()),
            (3, _) => Test::StartsWith(each.map(|it| self.part(it, true, false)).collect()),
            (4, _) => Test::EndsWith(each.map(|it| self.part(it, false, true)).collect()),
            (5, _) | (6 | 7, Value::Address(_)) => {
                Test::InNetwork(each.map(|it| self.network(it)).collect())
            }
            (6 | 7, value) => {
                let threshold = match value {
                    Value::Time(time) => Threshold::Time(time),
                    _ if self.rng.u8(..6) == 0 => Threshold::Time(self.time()),
                    Value::Number(number) if self.rng.u8(..4) > 0 => Threshold::Number(number),
                    _ => {
                        Threshold::Number(Number::parse(self.pick(&["-0.5", "7", "7.5"])).unwrap())
                    }
                };
                let sides = [Comparison::Gt, Comparison::Gte, Comparison::Lt, Comparison::Lte];
                Test::Compare(self.pick(&sides), threshold)
            }
            _ => Test::Is(each.map(|it| self.respelled(it).into()).collect()),
        }
    }

    fn condition(&mut self) -> Condition {
        let name = |this: &mut Self, name| Untrusted::from(this.value_of(&FieldName::Common(name)));
        match self.rng.u8(..36) {
            0..=2 => {
                let text = self.value().1;
                Condition::Text(vec![self.part(&text, false, false).folded()])
            }
            3 if self.same_ids => {
                let [one, other] = [(); 2].map(|()| self.record().identity());
                let ids = [one.id().raw().to_ascii_uppercase(), other.key().to_id(), "x".into()];
                Condition::Id(ids.map(Into::into).into())
            }
            4 if self.same_ids => Condition::Text(vec![self.record().identity().id().folded()]),
            5 => Condition::Title(name(self, Common::Action)),
            6 => Condition::Host(name(self, Common::Host).folded()),
            7 => Condition::User(name(self, Common::User).folded()),
            8 => {
                let end = self.pick(&[Common::SrcIp, Common::DestIp]);
                let address = name(self, end);
                Condition::Ip(self.network(address.raw()))
            }
            9 => Condition::Source(self.record().source().folded()),
            10..=12 => Condition::Time {
                since: self.maybe(2, Self::time),
                until: self.maybe(2, Self::time),
            },
            13 => Condition::Mention(self.indicator()),
            14 => self.pick(&[
                Condition::Severity { least: Some(Severity::Medium), most: None },
                Condition::Severity { least: None, most: None },
                Condition::Status(Status::Open),
                Condition::Technique(Technique::parse("T1059").unwrap()),
                Condition::Incident("INC-1".into()),
            ]),
            18..=20 => {
                let mut keys = Vec::from_iter(self.record().entities().iter().map(Entity::key));
                keys.push("unseen".into());
                Condition::Entity(self.pick(&keys))
            }
            15..=17 => Condition::Field(FieldName::Any, self.test(&FieldName::Any)),
            _ => {
                let field = self.field();
                let test = self.test(&field);
                Condition::Field(field, test)
            }
        }
    }

    pub(crate) fn indicator(&mut self) -> Indicator {
        let mut keys = self.record().mentions();
        keys.push("unseen.example".into());
        Indicator::parse(&self.pick(&keys))
    }

    pub(crate) fn question(&mut self, depth: u8) -> Question {
        let parts = |this: &mut Self| {
            (0..this.pick(&[0, 1, 2, 2, 2, 2, 3])).map(|_| this.question(depth - 1)).collect()
        };
        match self.rng.u8(..if depth == 0 { 1 } else { 5 }) {
            0 | 1 => self.condition().into(),
            2 => Question::All(parts(self)),
            3 => Question::Any(parts(self)),
            _ => !self.question(depth - 1),
        }
    }

    pub(crate) fn count(&mut self) -> Count {
        let numbers = |this: &mut Self| {
            let is_number = |text: &str| Number::parse(text).is_some();
            let found = (0..8).map(|_| this.value()).find(|(_, text)| is_number(text));
            found.map_or_else(|| this.field(), |(field, _)| field)
        };
        Count {
            interval: self.maybe(3, |it| Duration::from_secs(it.pick(&[60, 3_600, 86_400]))),
            group_by: (0..self.pick(&[0, 1, 1, 1, 2, 2, 3])).map(|_| self.field()).collect(),
            sum: self.maybe(3, numbers),
            distinct: self.maybe(3, Self::field),
            smallest_first: self.rng.bool(),
            new_since: self.maybe(4, Self::time),
            limit: self.pick(&[0, 1, 3, 3, 10_000, 10_000]),
        }
    }
}

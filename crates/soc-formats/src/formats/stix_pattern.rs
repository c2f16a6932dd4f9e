//! STIX's pattern language: which values a pattern names, and how much each means by itself.

const MAX_NESTING: usize = 32;
const OBJECTS: [&str; 6] = ["ipv4addr", "ipv6addr", "domainname", "url", "emailaddr", "hostname"];
const HASHES: [&str; 6] = [".md5", ".sha1", ".sha256", ".sha512", ".sha3256", ".sha3512"];
/// Each comes before those that it starts with.
const OPERATORS: [&str; 13] = [
    "==",
    "=",
    "IN",
    "ISSUBSET",
    "LIKE",
    "!=",
    "<>",
    "<=",
    ">=",
    "<",
    ">",
    "MATCHES",
    "ISSUPERSET",
];

/// How far a value satisfies its pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// Only together with something else.
    Part,
    /// On certain ports, or for a certain time.
    Limited,
    Whole,
}

/// What an expression adds to the others in an `AND`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It says which type an address is.
    Type,
    Port,
    /// A file's hash or size, which any one of its hashes implies.
    Content,
    Other,
}

struct Expression {
    values: Vec<(String, Strength)>,
    role: Role,
}

impl Expression {
    fn weakened(mut self, most: Strength) -> Self {
        for (_, strength) in &mut self.values {
            *strength = most.min(*strength);
        }
        self
    }

    fn joined(operands: Vec<Self>, role: Role) -> Self {
        Self { values: operands.into_iter().flat_map(|one| one.values).collect(), role }
    }
}

/// The strongest of the pattern's values, and their strength. None on a syntax error.
pub(super) fn strongest(text: &str) -> Option<(Vec<String>, Strength)> {
    let mut pattern = Pattern { rest: text, is_one_observation: false, has_open_comment: false };
    let values = pattern.sequence(0)?.values;
    if !pattern.skip_blanks().is_empty() || pattern.has_open_comment {
        return None;
    }
    let most = values.iter().map(|(_, strength)| *strength).max().unwrap_or(Strength::Whole);
    let strongest = values.into_iter().filter(|(_, strength)| *strength == most);
    Some((strongest.map(|(value, _)| value).collect(), most))
}

/// Its methods give None on a syntax error.
struct Pattern<'p> {
    rest: &'p str,
    /// Whether it is inside square brackets, where all comparisons are about the same thing.
    is_one_observation: bool,
    /// A comment is never closed, and may hide a further condition.
    has_open_comment: bool,
}

impl<'p> Pattern<'p> {
    /// Moves past white space and comments, and gives the rest.
    fn skip_blanks(&mut self) -> &'p str {
        loop {
            self.rest = self.rest.trim_start();
            let (end, comment) = match self.rest.split_at_checked(2) {
                Some(("/*", comment)) => ("*/", comment),
                Some(("//", comment)) => ("\n", comment),
                _ => return self.rest,
            };
            let after = comment.split_once(end).map(|(_, after)| after);
            self.has_open_comment |= after.is_none() && end == "*/";
            self.rest = after.unwrap_or_default();
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks().strip_prefix(token).inspect(|after| self.rest = after).is_some()
    }

    fn operands(
        &mut self,
        operator: &str,
        operand: impl Fn(&mut Self) -> Option<Expression>,
    ) -> Option<Vec<Expression>> {
        let mut operands = vec![operand(self)?];
        while self.eat(operator) {
            operands.push(operand(self)?);
        }
        Some(operands)
    }

    /// `FOLLOWEDBY` binds more weakly than `OR`.
    fn sequence(&mut self, depth: usize) -> Option<Expression> {
        let mut operands = self.operands("FOLLOWEDBY", |it| it.alternatives(depth))?;
        match operands.len() {
            1 => operands.pop(),
            _ => Some(Expression::joined(operands, Role::Other).weakened(Strength::Part)),
        }
    }

    fn alternatives(&mut self, depth: usize) -> Option<Expression> {
        let operands = self.operands("OR", |it| it.conjunction(depth))?;
        let role = operands.first()?.role;
        let is_shared = operands.iter().all(|one| one.role == role)
            && (role != Role::Content || operands.len() == 1);
        Some(Expression::joined(operands, if is_shared { role } else { Role::Other }))
    }

    fn conjunction(&mut self, depth: usize) -> Option<Expression> {
        let mut operands = self.operands("AND", |it| it.term(depth))?;
        if operands.len() == 1 {
            return operands.pop();
        }
        let count = |role| operands.iter().filter(|one| one.role == role).count();
        let (contents, others) = (count(Role::Content), count(Role::Other));
        // guard: stix_no_half_alone
        let most = if !self.is_one_observation || others + contents.min(1) > 1 {
            Strength::Part
        } else if count(Role::Port) > 0 {
            Strength::Limited
        } else {
            Strength::Whole
        };
        let roles = [Role::Other, Role::Content, Role::Port, Role::Type];
        let role = roles.into_iter().find(|role| count(*role) > 0)?;
        Some(Expression::joined(operands, role).weakened(most))
    }

    fn term(&mut self, depth: usize) -> Option<Expression> {
        let brackets = [("[", "]"), ("(", ")")].into_iter().find(|(open, _)| self.eat(open));
        let Some((open, close)) = brackets else { return self.comparison() };
        // guard: format_pattern_depth
        if depth >= MAX_NESTING {
            return None;
        }
        let was_inside = self.is_one_observation;
        self.is_one_observation |= open == "[";
        let mut inner = self.sequence(depth + 1).filter(|_| self.eat(close))?;
        self.is_one_observation = was_inside;
        let qualifiers = ["WITHIN", "SECONDS", "REPEATS", "TIMES", "START", "STOP"];
        while let Some(word) = qualifiers.into_iter().find(|word| self.eat(word)) {
            if ["SECONDS", "TIMES"].contains(&word) {
                continue;
            }
            inner = match (word, self.literal()?.as_str()) {
                ("WITHIN", _) | ("REPEATS", "1") => inner,
                ("REPEATS", _) => inner.weakened(Strength::Part),
                _ => inner.weakened(Strength::Limited),
            };
        }
        Some(inner)
    }

    fn comparison(&mut self) -> Option<Expression> {
        let only_exists = self.eat("NOT") | self.eat("EXISTS");
        let path = self.path().to_ascii_lowercase().replace(['\'', '-'], "");
        if only_exists {
            return Some(Expression { values: Vec::new(), role: Role::Other });
        }
        let is_negated = self.eat("NOT");
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator))?;
        let mut values = Vec::new();
        if !self.eat("(") {
            values.push(self.literal()?);
        } else {
            while !self.eat(")") {
                (values.is_empty() || self.eat(",")).then_some(())?;
                values.push(self.literal()?);
            }
        }
        let is_exact = match operator {
            "==" | "=" | "IN" | "ISSUBSET" => !is_negated,
            "!=" | "<>" => is_negated,
            "LIKE" => !is_negated && !values.iter().any(|value| value.contains(['%', '_'])),
            _ => false,
        };
        let (object, property) = path.split_once(':').unwrap_or_default();
        let ends_in = |ends: &[&str]| ends.iter().any(|end| property.ends_with(end));
        let is_file_hash = property.starts_with("hashes.") && object == "file";
        let role = match property {
            _ if is_exact && ends_in(&["_ref.type"]) => Role::Type,
            "dst_port" | "src_port" => Role::Port,
            _ if property.starts_with("protocols") => Role::Port,
            "size" if is_exact && values.len() == 1 => Role::Content,
            _ if is_file_hash && is_exact && values.len() == 1 => Role::Content,
            _ => Role::Other,
        };
        let is_indicator = property == "value" && OBJECTS.iter().any(|one| object.ends_with(one))
            || ends_in(&HASHES)
            || ends_in(&["_ref.value", ".request_header.host"])
            || property.contains("_refs[") && ends_in(&["].value"]);
        values.retain(|_| is_indicator && is_exact);
        let values = values.into_iter().map(|value| (value, Strength::Whole)).collect();
        Some(Expression { values, role })
    }

    /// Reads `file:hashes.'SHA-256'` or `domain-name:resolves_to_refs[*].value`.
    fn path(&mut self) -> &'p str {
        let (mut quoted, mut in_index) = (false, false);
        self.take_until(|c| {
            quoted ^= c == '\'';
            let was_in_index = in_index;
            in_index = c == '[' || (in_index && c != ']');
            !quoted && !was_in_index && (c.is_whitespace() || "=!<>])".contains(c))
        })
    }

    fn literal(&mut self) -> Option<String> {
        let word = self.take_until(|c| c.is_whitespace() || "'],)".contains(c));
        let Some(quoted) = self.rest.strip_prefix('\'') else {
            return (!word.is_empty()).then(|| word.to_owned());
        };
        let (mut value, mut chars) = (String::new(), quoted.chars());
        loop {
            match chars.next()? {
                '\'' => break,
                '\\' => value.push(chars.next()?),
                c => value.push(c),
            }
        }
        self.rest = chars.as_str();
        Some(value)
    }

    fn take_until(&mut self, ends: impl FnMut(char) -> bool) -> &'p str {
        let text = self.skip_blanks();
        let (taken, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }
}

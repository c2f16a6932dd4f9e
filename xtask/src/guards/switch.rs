//! Rewrites a source file so that each removal is compiled in, behind a run-time switch.
//!
//! The body of the function that holds `find` becomes `{ if SWITCH { changed } else { original } }`.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use syn::visit::{self, Visit};
use syn::{Block, ImplItemFn, ItemFn, Signature, TraitItemFn, TypeImplTrait};

/// Holds the number of the removal that is switched on. Child processes inherit it.
pub(super) const VARIABLE: &str = "BREAK_A_GUARD";

/// A block of a source file, and what runs in its place while a switch is on.
pub(super) struct Removal {
    switch: usize,
    block: Range<usize>,
    changed: String,
}

pub(super) struct Rewritten {
    pub(super) text: String,
    /// Each switch, and the bytes of `text` that it added.
    pub(super) branches: Vec<(usize, Range<usize>)>,
}

impl Removal {
    pub(super) fn new(switch: usize, source: &str, find: &str, replace: &str) -> Result<Self> {
        let count = source.matches(find).count();
        let start = source.find(find).filter(|_| count == 1);
        let start = start.with_context(|| format!("`find` occurs {count} times"))?;
        let mut search = Search { wanted: start..start + find.len(), scope: None, found: None };
        search.visit_file(&syn::parse_file(source)?);
        let block = search.found.context("`find` is not inside the body of one function")?;
        let changed = source.get(block.clone()).unwrap_or_default().replacen(find, replace, 1);
        ensure!(syn::parse_str::<Block>(&changed).is_ok(), "`replace` leaves a syntax error");
        Ok(Self { switch, block, changed })
    }

    pub(super) fn switch(&self) -> usize {
        self.switch
    }

    fn branch(&self) -> String {
        let Self { switch, changed, .. } = self;
        format!(
            "{{ if {{ static ON: ::std::sync::LazyLock<bool> = ::std::sync::LazyLock::new(|| \
             ::std::env::var_os({VARIABLE:?}).is_some_and(|on| on == \"{switch}\")); *ON }} \
             {changed} else "
        )
    }
}

/// Only inserts text, so removals may share a block or nest.
pub(super) fn rewrite(source: &str, removals: &[Removal]) -> Rewritten {
    let mut insertions = Vec::new();
    for removal in removals {
        insertions.extend([(removal.block.start, Some(removal)), (removal.block.end, None)]);
    }
    // Where one block ends and the next begins, the closing brace comes first.
    insertions.sort_by_key(|(offset, opened)| (*offset, opened.is_some()));
    let (mut text, mut branches, mut copied) = (String::new(), Vec::new(), 0);
    for (offset, opened) in insertions {
        text += source.get(copied..offset).unwrap_or_default();
        copied = offset;
        match opened {
            Some(removal) => {
                let start = text.len();
                text += &removal.branch();
                branches.push((removal.switch, start..text.len()));
            }
            None => text += " }",
        }
    }
    text += source.get(copied..).unwrap_or_default();
    Rewritten { text, branches }
}

/// Which block of a function is duplicated.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Body,
    /// For a function that returns `impl Trait`: two copies of its body would differ in type.
    InnermostBlock,
}

struct Search {
    wanted: Range<usize>,
    scope: Option<Scope>,
    found: Option<Range<usize>>,
}

impl Search {
    /// Takes the block if it holds the wanted text. Inner blocks are visited later, so they win.
    fn consider(&mut self, block: &Block) -> bool {
        let range = block.brace_token.span.join().byte_range();
        let holds = range.start <= self.wanted.start && self.wanted.end <= range.end;
        if holds {
            self.found = Some(range);
        }
        holds
    }

    fn function(&mut self, signature: &Signature, body: &Block) {
        if self.consider(body) {
            let mut opaque = HasImplTrait(false);
            opaque.visit_return_type(&signature.output);
            self.scope = Some(if opaque.0 { Scope::InnermostBlock } else { Scope::Body });
            visit::visit_block(self, body);
        }
    }
}

impl Visit<'_> for Search {
    fn visit_item_fn(&mut self, item: &ItemFn) {
        self.function(&item.sig, &item.block);
    }

    fn visit_impl_item_fn(&mut self, item: &ImplItemFn) {
        self.function(&item.sig, &item.block);
    }

    fn visit_trait_item_fn(&mut self, item: &TraitItemFn) {
        if let Some(body) = &item.default {
            self.function(&item.sig, body);
        }
    }

    fn visit_block(&mut self, block: &Block) {
        if self.scope == Some(Scope::InnermostBlock) {
            self.consider(block);
        }
        visit::visit_block(self, block);
    }
}

struct HasImplTrait(bool);

impl Visit<'_> for HasImplTrait {
    fn visit_type_impl_trait(&mut self, _: &TypeImplTrait) {
        self.0 = true;
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::project;

    const PROGRAM: &str = r#"
        //! Offsets count bytes: ééé.
        const LIMIT: u8 = 3;
        struct Gate;
        trait Named { fn name(&self) -> &str { "gate" } }
        impl Named for Gate {}
        impl Gate {
            fn admit(&self, n: u8) -> Result<u8, &'static str> {
                fn double(n: u8) -> u8 { n * 2 }
                if n > LIMIT { return Err("large"); }
                let n = n + 1;
                Ok(double(n))
            }
        }
        fn lazily(mut n: u8) -> impl Fn() -> u8 {
            if n > 0 { n -= 1; }
            move || n
        }
        fn main() { print!("{:?} {:?} {} {}", Gate.admit(9), Gate.admit(1), lazily(5)(), Gate.name()); }
    "#;

    #[test]
    fn each_switch_makes_its_own_change_and_no_other() {
        let cases = [
            ("n > LIMIT", "false", "Ok(20) Ok(4) 4 gate"),
            ("let n = n + 1;", "", "Err(\"large\") Ok(2) 4 gate"),
            ("n * 2", "n * 3", "Err(\"large\") Ok(6) 4 gate"),
            ("n -= 1;", "", "Err(\"large\") Ok(4) 5 gate"),
            ("\"gate\"", "\"door\"", "Err(\"large\") Ok(4) 4 door"),
        ];
        let removals: Vec<_> = (0..)
            .zip(cases)
            .map(|(switch, (find, replace, _))| {
                Removal::new(switch, PROGRAM, find, replace).unwrap()
            })
            .collect();
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("main.rs"), rewrite(PROGRAM, &removals).text).unwrap();
        let mut rustc = Command::new("rustc");
        project::run(rustc.args(["--edition=2024", "-Awarnings", "main.rs"]).current_dir(&folder))
            .unwrap();

        let program = || Command::new(folder.path().join("main"));
        let unchanged = project::output(program().env_remove(VARIABLE)).unwrap();
        assert_eq!(unchanged, "Err(\"large\") Ok(4) 4 gate");
        for (switch, (find, _, expected)) in cases.iter().enumerate() {
            let printed = project::output(program().env(VARIABLE, switch.to_string())).unwrap();
            assert_eq!(printed, *expected, "{find}");
        }
    }

    #[test]
    fn a_branch_holds_its_own_replacement_only() {
        let removals = [(7, "n > LIMIT", "first()"), (8, "n + 1", "second()")]
            .map(|(switch, find, replace)| Removal::new(switch, PROGRAM, find, replace).unwrap());
        let Rewritten { text, branches } = rewrite(PROGRAM, &removals);
        let holds = |(switch, range): &(usize, Range<usize>)| {
            let branch = text.get(range.clone()).unwrap();
            (*switch, branch.contains("first()"), branch.contains("second()"))
        };
        assert_eq!(
            Vec::from_iter(branches.iter().map(holds)),
            [(7, true, false), (8, false, true)]
        );
    }

    #[test]
    fn an_entry_that_cannot_be_switched_says_why() {
        for (find, replace, reason) in [
            ("absent", "", "occurs 0 times"),
            ("LIMIT", "", "occurs 2 times"),
            ("u8 = 3", "u8 = 9", "not inside the body"),
            ("mut n: u8", "n: u8", "not inside the body"),
            ("n + 1", "(", "syntax error"),
        ] {
            let error = Removal::new(0, PROGRAM, find, replace).err().unwrap().to_string();
            assert!(error.contains(reason), "{find}: {error}");
        }
    }
}

//! Programs that can be told to run a command in a way that is not followed: by an option, or in a
//! little language of their own. No list of these is complete, so a policy must name what it allows.

use std::sync::LazyLock;

use regex::Regex;

use super::options::{Options, Token, lists};
use super::{Arg, Command, Result, Unreadable};
use crate::fixed_regex::compile;
use crate::meter;

/// Running a command is what they are for.
const RUNNERS: &str = "at batch caffeinate chroot chrt csh faketime fish flock gdb ltrace nsenter \
    nu parallel pkexec powershell pwsh runuser screen script setpriv sg strace su systemd-run \
    taskset tcsh tmux unbuffer unshare watch xvfb-run";

/// A program, or it and its subcommand; and its options that name a command.
const OPTIONS: [(&str, &str); 20] = [
    ("cargo", "--config"),
    ("git", "--config-env --exec-path --upload-pack --receive-pack --extcmd"),
    ("git archive", "--exec"),
    ("git clone", "-c -u --config"),
    ("git grep", "-O --open-files-in-pager"),
    ("git push", "--exec"),
    ("git rebase", "-x --exec"),
    ("go", "--exec --toolexec --vettool"),
    ("make", "-E --eval"),
    ("man", "-P --pager"),
    ("npm", "--script-shell --node-options --call"),
    ("pnpm", "--script-shell --node-options --shell-mode"),
    ("rg", "--pre --hostname-bin"),
    ("rsync", "-e --rsh"),
    ("scp", "-S"),
    ("sort", "--compress-program"),
    ("split", "--filter"),
    ("tar", "-I -F --to-command --use-compress-program --checkpoint-action --info-script"),
    ("yarn", "--script-shell"),
    ("zip", "--unzip-command"),
];
const GIT_RUNNERS: &str = "difftool mergetool filter-branch for-each-repo";

/// What makes a program of `awk` run a command, open a file or read the environment.
static AWK_REACHES_OUT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?s)system|getline|ENVIRON|ARGV|SYMTAB|@|print.*[|>]"));

/// A script of `sed` without `e`, `r` and `w`. A class must not hold the delimiter, since
/// implementations differ on where such a pattern ends.
static SED_ONLY_EDITS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = |end| format!(r"(\\.|\[\^?\]?(\[:[a-z]+:\]|[^\]\[\n{end}])*\]|[^\\\[\n{end}])*");
    let substitutions = ["/", r"\|", "#", ",", "@"]
        .map(|end| format!(r"s{end}{}{end}(\\(?s:.)|[^\\\n{end}])*{end}[gipI0-9]*", pattern(end)));
    let address = format!(r"([0-9]+(~[0-9]+)?|\+[0-9]+|\$|/{}/I?)", pattern("/"));
    let lines = format!(r"[ \t]*({address}(, *{address})?)?[ !]*");
    let edit = format!(r"([pdqnNPDgGhHxl=]|{})?[ }}]*(;|\n)", substitutions.join("|"));
    let text = r"[aic](\\(?s:.)|[^\\\n])*\n";
    compile(&format!(r"^({lines}(\{{|{edit}|{text}))*$"))
});

pub(super) fn refuse(command: &Command) -> Result<()> {
    let program = command.program();
    let args = command.main_args();
    let is_opaque = match program {
        "awk" | "gawk" | "mawk" | "nawk" => !is_plain_awk(args),
        "sed" | "gsed" => !is_plain_sed(args),
        _ => lists(RUNNERS, program),
    };
    if is_opaque {
        return Err(Unreadable::Script);
    }
    let words: Vec<_> = args.iter().filter_map(Arg::written).collect();
    let is_named = |name: &str| match name.split_once(' ') {
        Some((name, subcommand)) => name == program && words.first() == Some(&subcommand),
        None => name == program,
    };
    let mut options = OPTIONS.iter().filter(|(name, _)| is_named(name));
    let has_option =
        options.any(|(_, options)| words.iter().any(|it| spells(it, options, program)));
    if has_option || program == "git" && git_runs_text(&words) {
        return Err(Unreadable::Setting);
    }
    Ok(())
}

/// Whether `word` may be one of `options`: among other letters, or cut short.
fn spells(word: &str, options: &str, program: &str) -> bool {
    let Some(name) = word.strip_prefix('-') else { return false };
    // Go's long options need only one dash.
    let long = name.strip_prefix('-').or((program == "go").then_some(name));
    options.split(' ').any(|option| match (option.strip_prefix("--"), long) {
        (Some(full), Some(long)) => {
            let name = long.split('=').next().unwrap_or_default();
            name.len() > 1 && full.starts_with(name) && (program != "go" || name == full)
        }
        (None, None) => name.contains(&option[1..]),
        _ => false,
    })
}

/// Most settings of `-c` can name a program, and an alias can hide any subcommand.
fn git_runs_text(words: &[&str]) -> bool {
    match words {
        [option, ..] if option.starts_with('-') => words.contains(&"-c"),
        ["submodule", ..] => words.contains(&"foreach"),
        ["bisect", "run", ..] => true,
        [subcommand, ..] => lists(GIT_RUNNERS, subcommand),
        [] => false,
    }
}

fn is_plain_awk(args: &[Arg]) -> bool {
    for token in Options::new(args, "-F -v") {
        match token {
            Token::Option(_, Some(Arg::Unknowns)) => return false,
            Token::Option(name, _) if lists("-F -v --version", &name) => {}
            Token::Operand(Arg::Text(program)) => return !is_match(&AWK_REACHES_OUT, &program),
            _ => return false,
        }
    }
    true
}

fn is_plain_sed(args: &[Arg]) -> bool {
    const FLAGS: &str = "-n -E -r -s -u -z --quiet --regexp-extended --version";
    // `-i` takes a backup's suffix, attached or on macOS as the next word. It may spell any file.
    let is_suffix = |text: &str| matches!(text, "" | "-i.bak" | "-i.orig");
    let args: Vec<_> =
        args.iter().filter(|it| !it.text().is_some_and(is_suffix)).cloned().collect();
    let mut scripts = Vec::new();
    let mut operands = Vec::new();
    for token in Options::new(&args, "-e --expression") {
        match token {
            Token::Option(name, Some(script)) if lists("-e --expression", &name) => {
                scripts.push(script)
            }
            Token::Option(name, None) if lists(FLAGS, &name) || lists("-i --in-place", &name) => {}
            Token::Option(..) | Token::Operand(Arg::Unknown | Arg::Unknowns) => return false,
            Token::Operand(operand) => operands.push(operand),
        }
    }
    // In `-ie`, the `e` is such a suffix, and the script is the first operand after all.
    let is_ambiguous = |text: &str| {
        let letters = text.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
        letters
            .and_then(|it| it.split_once('i'))
            .is_some_and(|(before, after)| !before.contains('e') && !after.is_empty())
    };
    if args.iter().filter_map(Arg::text).any(is_ambiguous) {
        return false;
    }
    if scripts.is_empty() {
        scripts.extend(operands.into_iter().next());
    }
    let script: Option<String> =
        scripts.iter().map(|it| Some(format!("{}\n", it.text()?))).collect();
    script.is_some_and(|script| is_match(&SED_ONLY_EDITS, &script))
}

fn is_match(regex: &Regex, text: &str) -> bool {
    meter::spend(text.len());
    regex.is_match(text)
}

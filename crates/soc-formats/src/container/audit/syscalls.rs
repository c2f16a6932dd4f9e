//! The names of the system calls that audit rules commonly watch. A raw log has only numbers.

/// x86-64, AArch64 and i386, as `arch` names them.
const ARCHITECTURES: [&str; 3] = ["c000003e", "c00000b7", "40000003"];
const NONE: u16 = u16::MAX;

const NUMBERS: &[(&str, [u16; 3])] = &[
    ("accept", [43, 202, NONE]),
    ("accept4", [288, 242, 364]),
    ("bind", [49, 200, 361]),
    ("bpf", [321, 280, 357]),
    ("chmod", [90, NONE, 15]),
    ("chown", [92, NONE, 182]),
    ("clone", [56, 220, 120]),
    ("connect", [42, 203, 362]),
    ("creat", [85, NONE, 8]),
    ("delete_module", [176, 106, 129]),
    ("execve", [59, 221, 11]),
    ("execveat", [322, 281, 358]),
    ("exit", [60, 93, 1]),
    ("exit_group", [231, 94, 252]),
    ("fchmod", [91, 52, 94]),
    ("fchmodat", [268, 53, 306]),
    ("fchown", [93, 55, 95]),
    ("fchownat", [260, 54, 298]),
    ("finit_module", [313, 273, 350]),
    ("fork", [57, NONE, 2]),
    ("ftruncate", [77, 46, 93]),
    ("init_module", [175, 105, 128]),
    ("kill", [62, 129, 37]),
    ("link", [86, NONE, 9]),
    ("linkat", [265, 37, 303]),
    ("listen", [50, 201, 363]),
    ("memfd_create", [319, 279, 356]),
    ("mkdir", [83, NONE, 39]),
    ("mkdirat", [258, 34, 296]),
    ("mount", [165, 40, 21]),
    ("open", [2, NONE, 5]),
    ("openat", [257, 56, 295]),
    ("openat2", [437, 437, 437]),
    ("ptrace", [101, 117, 26]),
    ("recvfrom", [45, 207, 371]),
    ("recvmsg", [47, 212, 372]),
    ("rename", [82, NONE, 38]),
    ("renameat", [264, 38, 302]),
    ("renameat2", [316, 276, 353]),
    ("rmdir", [84, NONE, 40]),
    ("sendmsg", [46, 211, 370]),
    ("sendto", [44, 206, 369]),
    ("setgid", [106, 144, 46]),
    ("setuid", [105, 146, 23]),
    ("setxattr", [188, 5, 226]),
    ("socket", [41, 198, 359]),
    ("symlink", [88, NONE, 83]),
    ("symlinkat", [266, 36, 304]),
    ("truncate", [76, 45, 92]),
    ("umount2", [166, 39, 52]),
    ("unlink", [87, NONE, 10]),
    ("unlinkat", [263, 35, 301]),
    ("vfork", [58, NONE, 190]),
];

pub(super) fn name(architecture: &str, number: &str) -> Option<&'static str> {
    let column = ARCHITECTURES.iter().position(|own| *own == architecture)?;
    let number = number.parse().ok().filter(|number| *number != NONE)?;
    NUMBERS.iter().find(|(_, own)| own.get(column) == Some(&number)).map(|(name, _)| *name)
}

//! libFuzzer on the target that `TARGET` names, with its seeds written to the folder `SEEDS`.
//! Without a target, it lists them.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs, process};

use archistar_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = env::var("TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    TARGETS.iter().find(|target| target.name == name).expect("no target has that name")
});

fn write_seeds() {
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        if let Ok(folder) = env::var("SEEDS") {
            fs::write(format!("{folder}/seed-{number}"), seed).expect("the folder takes files");
        }
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    (TARGET.run)(input);
});

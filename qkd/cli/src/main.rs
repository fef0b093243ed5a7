//! The `archistar-qkd` command.

mod distill;
mod offload;
mod recordings;
mod site;

use std::process::ExitCode;

use clap::Parser;

/// Turns time tags into secret key, and runs the QKD links of a site.
#[derive(Parser)]
#[command(name = "archistar-qkd", version)]
enum Command {
    #[command(flatten)]
    Recordings(recordings::Command),
    #[command(flatten)]
    Distill(distill::Command),
    #[command(flatten)]
    Site(site::Command),
}

fn main() -> ExitCode {
    archistar_service::run(|| match Command::parse() {
        Command::Recordings(command) => command.run(),
        Command::Distill(command) => command.run(),
        Command::Site(command) => command.run(),
    })
}

//! What lies behind a link's handshake, for `testbed/fuzz`.

use archistar_assurance::Level;
use archistar_encryptor::Pipe;

use crate::Network;

/// Serves a pipe that the first link's peer has opened.
pub async fn serve(network: &Network, pipe: Pipe) -> anyhow::Result<()> {
    network.serve_pipe(&network.links()[0], Level::Computational, pipe).await
}

//! Opening, forwarding and ending circuits.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Context;
use archistar_assurance::Level;
use archistar_encryptor::Pipe;
use archistar_link::{Caller, Hop, Link, OPEN_TIMEOUT, Refusal, Request};
use archistar_topology::{Cargo, Route};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::Network;

/// The first record of each pipe in a circuit. An [`Answer`] comes back.
#[derive(Serialize, Deserialize)]
struct Open {
    route: Route,
    /// If set, the circuit carries nothing: it asks each link on the way to admit a transfer.
    admit: Option<Request>,
}

type Answer = Result<(), Refusal>;

/// What lies beyond this site on a circuit.
enum Onward {
    Relay(Hop),
    Store(Pipe),
    Keys,
    Nothing,
}

fn down(error: impl Into<anyhow::Error>) -> Refusal {
    error.into().downcast().unwrap_or_else(|error| Refusal::Down(format!("{error:#}")))
}

impl Network {
    /// Opens the rest of `route`, from this site on.
    pub(crate) async fn open(&self, route: &Route, level: Level) -> Result<Hop, Refusal> {
        let hop = self.extend(Open { route: route.clone(), admit: None }, level).await?;
        self.count(route);
        Ok(hop)
    }

    /// Has each link on the rest of `route` set pad aside for `request`.
    pub(crate) async fn admit_along(&self, route: &Route, request: Request) -> Answer {
        let link = self.next_link(route)?;
        let beyond = async {
            if route.path.last().is_some_and(|last| last == link.peer()) {
                return Ok(());
            }
            let open = Open { route: route.clone(), admit: Some(request) };
            self.extend(open, Level::Computational).await.map(drop)
        };
        tokio::try_join!(link.admit(request), beyond).map(drop)
    }

    pub(crate) fn next_link(&self, route: &Route) -> Result<&Arc<Link>, Refusal> {
        let hop = route.path.windows(2).find(|hop| hop[0] == self.site());
        let link = hop.and_then(|hop| self.link(&hop[1]));
        link.ok_or_else(|| {
            Refusal::Never(format!("{} has no link for {:?}", self.site(), route.path))
        })
    }

    async fn extend(&self, open: Open, level: Level) -> Result<Hop, Refusal> {
        let link = self.next_link(&open.route)?;
        let mut hop = link.connect(level).await.map_err(down)?;
        // A key's users wait for all of `key_wait_s`. A gateway would give up, and not know why.
        let is_patient = open.route.cargo == Cargo::Keys;
        tokio::select! {
            answer = hop.ask::<Answer>(open) => answer.map_err(down)??,
            refusal = link.found_keyless(), if !is_patient => return Err(refusal),
        }
        Ok(hop)
    }

    /// Serves one connection from another site.
    pub(crate) async fn answer(self: Arc<Self>, stream: TcpStream) -> anyhow::Result<()> {
        let opened = timeout(OPEN_TIMEOUT, self.take_call(stream)).await??;
        let Some((link, Hop { pipe, level, closed })) = opened else { return Ok(()) };
        closed.run_until_cancelled(self.serve_pipe(link, level, pipe)).await.unwrap_or(Ok(()))
    }

    pub(crate) async fn serve_pipe(
        &self,
        from: &Link,
        level: Level,
        mut pipe: Pipe,
    ) -> anyhow::Result<()> {
        // The caller may have to wait for key before it can say anything.
        let open: Open = timeout(from.key_wait() + OPEN_TIMEOUT, pipe.receive()).await??;
        let onward = self.go_onward(from, &open, level).await;
        pipe.send(&onward.as_ref().map(drop)).await?;
        match onward? {
            Onward::Relay(next) => next.splice(pipe).await,
            Onward::Store(store) => Ok(store.splice(pipe).await?),
            Onward::Keys => self.collect_keys(&open.route, level, pipe).await,
            Onward::Nothing => Ok(()),
        }
    }

    async fn take_call(&self, stream: TcpStream) -> anyhow::Result<Option<(&Arc<Link>, Hop)>> {
        let caller = Caller::greet(stream).await?;
        match self.link(caller.site()) {
            Some(link) => Ok(link.accept(caller).await?.map(|hop| (link, hop))),
            None => caller.refuse(format!("{} has no link to the caller", self.site())).await,
        }
    }

    async fn go_onward(&self, from: &Link, open: &Open, level: Level) -> Result<Onward, Refusal> {
        let (site, route) = (self.site(), &open.route);
        let came_the_right_way = route.path.windows(2).any(|hop| hop == [from.peer(), site]);
        if !came_the_right_way || !self.config.routes.contains(route) {
            return Err(Refusal::Never(format!(
                "{site} does not carry {:?}; do all sites have the same generation?",
                route.path
            )));
        }
        if let Some(request) = open.admit {
            return self.admit_along(route, request).await.map(|()| Onward::Nothing);
        }
        if route.path.last().is_some_and(|last| last != site) {
            return self.open(route, level).await.map(Onward::Relay);
        }
        self.count(route);
        match (route.cargo, self.config.store) {
            (Cargo::Keys, _) => Ok(Onward::Keys),
            (_, None) => Err(Refusal::Never(format!("{site} has no store"))),
            (_, Some(address)) => {
                let store = TcpStream::connect(address).await.and_then(Pipe::plain);
                store
                    .map(Onward::Store)
                    .with_context(|| format!("the store at {site}"))
                    .map_err(down)
            }
        }
    }

    fn count(&self, route: &Route) {
        if let Some(index) = self.config.routes.iter().position(|known| known == route) {
            self.circuits[index].fetch_add(1, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circuit_opens_with_the_bytes_of_version_1() {
        for (cargo, code) in [(Cargo::Shares, 0), (Cargo::Keys, 1), (Cargo::Custody, 2)] {
            let route = Route { cargo, path: vec!["a".into(), "b".into()] };
            let admit = Some(Request { send_bytes: 5, receive_bytes: 6, maintenance: true });
            let bytes = postcard::to_stdvec(&Open { route, admit }).unwrap();
            assert_eq!(bytes, [code, 2, 1, b'a', 1, b'b', 1, 5, 6, 1]);
        }
        for (code, refusal) in (0..).zip([Refusal::Down, Refusal::Short, Refusal::Never]) {
            let bytes = postcard::to_stdvec(&Answer::Err(refusal("x".into()))).unwrap();
            assert_eq!(bytes, [1, code, 1, b'x']);
        }
    }
}

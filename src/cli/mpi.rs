//! `mpirun -n 3 simbraid run ...`: one run on several processes.

use std::sync::Arc;

use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use mpi::{Count, Threading};
use simbraid_engine::{Error, Ranks, Transport};

use super::{Exit, complain};
use crate::{Diagnostics, Pipeline, RunOptions};

/// What Open MPI, MPICH and Slurm tell the processes that they start.
const RANK_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"];

struct World;

impl Transport for World {
    fn rank(&self) -> usize {
        SimpleCommunicator::world().rank() as usize
    }

    fn size(&self) -> usize {
        SimpleCommunicator::world().size() as usize
    }

    fn gather(&self, own: &[u8], to_all: bool) -> Vec<Vec<u8>> {
        let (world, mut sizes) = (SimpleCommunicator::world(), vec![0_u64; self.size()]);
        world.all_gather_into(&(own.len() as u64), &mut sizes[..]);
        let Ok(total) = Count::try_from(sizes.iter().sum::<u64>()) else {
            self.abort("the ranks have more than the limit of 2 GiB to exchange at once");
        };
        let counts: Vec<Count> = sizes.iter().map(|&size| size as Count).collect();
        let starts: Vec<Count> =
            counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
        if !to_all && self.rank() != 0 {
            world.process_at_rank(0).gather_varcount_into(own);
            return Vec::new();
        }
        let mut all = vec![0; total as usize];
        let mut parts = PartitionMut::new(&mut all[..], &counts[..], &starts[..]);
        match to_all {
            true => world.all_gather_varcount_into(own, &mut parts),
            false => world.process_at_rank(0).gather_varcount_into_root(own, &mut parts),
        }
        starts.iter().zip(counts).map(|(&start, count)| all[start as usize..][..count as usize].to_vec()).collect()
    }

    fn abort(&self, reason: &str) -> ! {
        complain(&Error::new(reason).into());
        SimpleCommunicator::world().abort(Exit::Failed as i32)
    }
}

/// Has the first rank `lead` the run that `load` gives, and the others follow it. Without `mpirun` it just leads.
pub(super) fn spread(
    load: impl FnOnce() -> Result<(Pipeline, RunOptions), Diagnostics>,
    lead: impl FnOnce(&Pipeline, &RunOptions) -> Result<Exit, Diagnostics>,
) -> Result<Exit, Diagnostics> {
    let is_launched = RANK_VARIABLES.iter().any(|name| std::env::var_os(name).is_some());
    // A run's calls come from one thread at a time, but not from the main one.
    let universe = is_launched.then(|| mpi::initialize_with_threading(Threading::Serialized)).flatten();
    if universe.is_none() || World.size() == 1 {
        return load().and_then(|(pipeline, options)| lead(&pipeline, &options));
    }
    let ranks = Arc::new(Ranks::new(World));
    if ranks.rank() == 0 {
        let exit = load()
            .and_then(|(pipeline, options)| lead(&pipeline, &RunOptions { ranks: Some(ranks.clone()), ..options }));
        ranks.dismiss();
        return exit;
    }
    if let Err(mistakes) = load().and_then(|(pipeline, options)| crate::follow(&pipeline, &options, ranks.clone())) {
        ranks.await_dismissal(&mistakes.to_string());
    }
    Ok(Exit::Success)
}

/// Which components are split among the ranks, and which run on the first alone.
pub(super) fn placement(pipeline: &Pipeline) -> String {
    let names = |splits: bool| {
        let components = pipeline.plan().components().iter().filter(|one| one.interface.provides.is_none());
        let names: Vec<&str> = components.filter(|one| one.interface.splits == splits).map(|one| &*one.path).collect();
        if names.is_empty() { "nothing".to_owned() } else { names.join(", ") }
    };
    format!("Under MPI, split among the ranks: {}\nOn the first rank alone: {}\n", names(true), names(false))
}

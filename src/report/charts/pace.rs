//! What a GPU delivers against how fast one reply streams.

use super::{ChartKind, Subject};
use crate::report::subjects::measure::Measure;
use crate::report::values::chart::{Chart, Plot};

pub const CHART: ChartKind = ChartKind { file: None, draw };

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Rivals(rivals) = subject else { return Vec::new() };
    let are_gpus_counted = rivals.drawn.iter().all(|rival| rival.candidate.sweep.system().gpu_count.is_some());
    let (output, title) = match are_gpus_counted {
        true => (Measure::OutputPerGpu, "Speed per GPU against speed per user"),
        false => (Measure::Output, "Speed per replica against speed per user"),
    };
    let plot = rivals.plot(Measure::OutputPerUser, output);
    if plot.n_marks() < 2 {
        return Vec::new();
    }
    vec![rivals.chart(title, "Upper right is better. More load moves a system up and to the left.", Plot::Xy(plot))]
}

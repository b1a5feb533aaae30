//! One request of a load test, in our words.

use crate::table::Text;

/// A start and an end, in seconds on the file's clock.
#[derive(Clone, Copy)]
pub struct Interval {
    pub start_s: f64,
    pub end_s: f64,
}

/// Fields without a comment are the columns of `silver_sweep_requests`.
#[derive(Default)]
pub struct ReportedRequest {
    pub source_line: Option<i64>,
    pub ok: Option<bool>,
    pub ttft_ms: Option<f64>,
    pub tpot_ms: Option<f64>,
    pub e2e_ms: Option<f64>,
    pub prompt_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub error: Option<Text>,
    pub start_s: Option<f64>,
    /// When it ended, on the clock of `start_s`.
    pub end_s: Option<f64>,
    /// It ended with no error and no output. It has failed, although its harness may count it as completed.
    pub is_empty: bool,
    /// It completed, and its harness wrote a TTFT of 0 for it.
    pub has_zero_ttft: bool,
    /// It is outside the measurement, and stays in bronze.
    pub is_warmup: bool,
}

/// A request's times as its harness gives them.
#[derive(Default)]
pub struct Timings {
    pub ttft_ms: Option<f64>,
    /// From sending to the last token. Without it, decoding ends with the request.
    pub last_token_ms: Option<f64>,
    pub e2e_ms: Option<f64>,
    /// The harness's own figure, which is preferred.
    pub tpot_ms: Option<f64>,
}

impl ReportedRequest {
    /// Sets the latencies, once `ok` and the lengths are known. A time of 0 was not measured, and a reply of no
    /// tokens is a failure.
    pub fn timed(mut self, timings: Timings) -> Self {
        if self.ok != Some(true) {
            return self;
        }
        if self.output_tokens == Some(0) {
            let error = Some(Text::new_static("no output, and no error message"));
            return Self { ok: Some(false), is_empty: true, error, ..self };
        }
        self.has_zero_ttft = timings.ttft_ms == Some(0.0);
        let measured = |ms: Option<f64>| ms.filter(|&ms| ms > 0.0);
        self.ttft_ms = measured(timings.ttft_ms);
        self.e2e_ms = measured(timings.e2e_ms);
        if !self.has_zero_ttft && self.output_tokens.is_none_or(|tokens| tokens > 1) {
            self.tpot_ms = measured(timings.tpot_ms).or_else(|| self.decode_pace_ms(timings.last_token_ms));
        }
        self
    }

    fn decode_pace_ms(&self, last_token_ms: Option<f64>) -> Option<f64> {
        let decode_ms = last_token_ms.or(self.e2e_ms)? - self.ttft_ms?;
        if decode_ms < 0.0 {
            return None;
        }
        Some(decode_ms / (self.output_tokens? - 1) as f64)
    }
}

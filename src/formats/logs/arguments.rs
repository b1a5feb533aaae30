//! The arguments that say how a server serves, out of the Python dictionary or dataclass that it logs at its start.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// The names under which clients may ask for the model. It is kept with the settings, but is none.
pub const SERVED_NAMES: &str = "served_model_name";
/// Only a server that does part of each request, or shares its cache with others, has one of these.
pub const OF_A_PART: [&str; 2] = ["kv_transfer_config", "disaggregation_mode"];

/// Any other argument may name a place or hold a credential, or differs between two starts of one system.
static SERVING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)^(served_model_name|kv_transfer_config|disaggregation_mode
        |max_num_\w+|max_running_requests|max_(prefill|total)_tokens|max_model_len|context_length
        |gpu_memory_utilization|mem_fraction_static|num_gpu_blocks_override|(block|page)_size|swap_space|cpu_offload_gb
        |(kv_cache_)?dtype|quantization|enforce_eager|\w*attention_backend|cuda_graph_max_bs|chunked_prefill_size
        |async_scheduling|schedul(e|ing)_policy|num_scheduler_steps|ep_size
        |speculative_(config|algorithm|num_\w+)|num_speculative_tokens
        |enable_(prefix_caching|chunked_prefill|expert_parallel|dp_attention|torch_compile|lora|mixed_chunk)
        |disable_(radix_cache|cuda_graph|custom_all_reduce|overlap_schedule))$",
    )
    .expect("a valid pattern")
});

/// A JSON object of texts; `None` if there is no such argument. The text starts after the opening bracket.
pub fn serving(arguments: &str) -> Option<String> {
    let mut settings = BTreeMap::new();
    for member in members(arguments) {
        let Some((key, value)) = member.split_once([':', '=']) else { continue };
        let (key, value) = (key.trim().trim_matches('\''), value.trim().trim_matches('\''));
        if !["None", "null"].contains(&value) && SERVING.is_match(key) {
            // That configuration has an id that is drawn at each start.
            settings.insert(key, if key == OF_A_PART[0] { "set" } else { value });
        }
    }
    if settings.is_empty() { None } else { serde_json::to_string(&settings).ok() }
}

/// The parts between the commas of the outermost brackets. One that a cut line leaves open is left out.
fn members(arguments: &str) -> Vec<&str> {
    let (mut members, mut start) = (Vec::new(), 0);
    let (mut depth, mut quote) = (1, None);
    for (at, character) in arguments.char_indices() {
        match character {
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' => quote = Some(character),
            '{' | '(' | '[' => depth += 1,
            '}' | ')' | ']' if depth == 1 => {
                members.push(&arguments[start..at]);
                break;
            }
            '}' | ')' | ']' => depth -= 1,
            ',' if depth == 1 => {
                members.push(&arguments[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    members
}

#[cfg(test)]
mod tests {
    use super::serving;

    #[test]
    fn both_spellings_give_the_serving_arguments_alone() {
        let expected = Some(r#"{"dtype":"half","max_num_seqs":"32"}"#);
        let dictionary = "'host': 'a, b)', 'max_num_seqs': 32, 'x': {'dtype': 'no'}, 'dtype': 'half'}";
        let dataclass = "api_key='k', max_num_seqs=32, quantization=None, origins=['*', 'b'], dtype='half')";
        assert_eq!([serving(dictionary).as_deref(), serving(dataclass).as_deref()], [expected; 2]);
    }

    #[test]
    fn a_value_that_was_cut_off_is_left_out() {
        assert_eq!(serving("'port': 1, 'max_num_seqs': 12"), None);
    }
}

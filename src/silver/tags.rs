//! The tags that are numbers.

use anyhow::{Result, anyhow};

use crate::formats::Tags;

pub fn gpu_count(tags: &Tags) -> Result<Option<i64>> {
    let count = number(tags, "gpu_count", "a whole number from 1 up", |count| count >= 1.0 && count.fract() == 0.0)?;
    Ok(count.map(|count| count as i64))
}

/// Of the whole system. `known_gpus` counts where no tag gives their number.
pub fn price_per_hr_usd(tags: &Tags, known_gpus: Option<i64>) -> Result<Option<f64>> {
    let price = |key| number(tags, key, "a number of dollars, such as 3.60", |price| price >= 0.0);
    match (price("price_per_hr_usd")?, price("price_per_gpu_hr_usd")?) {
        (None, Some(each)) => match gpu_count(tags)?.or(known_gpus) {
            Some(count) => Ok(Some(each * count as f64)),
            None => Err(anyhow!("the tag price_per_gpu_hr_usd needs a gpu_count tag beside it")),
        },
        (whole, _) => Ok(whole),
    }
}

/// Refuses a tag that must be a number and is not. Others may come later, so none is missed here.
pub fn check_numbers(tags: &Tags) -> Result<()> {
    gpu_count(tags).and(price_per_hr_usd(tags, Some(1))).map(drop)
}

pub fn number(tags: &Tags, key: &str, wanted: &str, fits: fn(f64) -> bool) -> Result<Option<f64>> {
    let Some(text) = tags.get(key) else { return Ok(None) };
    match crate::number::typed(text) {
        Ok(number) if fits(number) => Ok(Some(number)),
        Ok(_) => Err(anyhow!("the tag {key} is `{text}`, and must be {wanted}")),
        Err(cause) => Err(anyhow!("the tag {key} is `{text}`, and must be {wanted}: it {cause}")),
    }
}

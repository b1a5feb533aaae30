//! Values that the flags of several commands take.

/// 0.05 from `5%`.
pub fn parse_percentage(text: &str) -> Result<f64, &'static str> {
    let Some(figure) = text.trim().strip_suffix('%') else {
        return Err("write a percentage with its sign, such as 5% or 0.5%");
    };
    match figure.trim().parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent / 100.0),
        _ => Err("expected a percentage from 0 up, such as 5% or 0.5%"),
    }
}

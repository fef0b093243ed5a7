//! Figures as people read them.

use time::OffsetDateTime;
use time::macros::format_description;

/// Three digits and a prefix, as in `12.3 kbit`.
pub fn scaled(mut value: f64, unit: &str) -> String {
    let mut prefix = "";
    for larger in ["k", "M", "G"] {
        if value >= 999.5 {
            (value, prefix) = (value / 1000.0, larger);
        }
    }
    let decimals = match value {
        _ if prefix.is_empty() => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {prefix}{unit}")
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn date(unix_s: u64) -> String {
    let form = format_description!("[year]-[month]-[day] [hour]:[minute]:[second] UTC");
    let time = OffsetDateTime::from_unix_timestamp(unix_s.cast_signed()).ok();
    time.and_then(|time| time.format(form).ok()).unwrap_or_default()
}

pub fn ago(seconds: u64) -> String {
    match seconds {
        ..60 => "just now".into(),
        60..7200 => counted(seconds / 60, "minute") + " ago",
        7200..172_800 => counted(seconds / 3600, "hour") + " ago",
        _ => counted(seconds / 86_400, "day") + " ago",
    }
}

#[test]
fn figures_keep_three_digits() {
    let shown = [0.0, 999.0, 999.6, 12_345.0, 99_960.0, 5e12].map(|bits| scaled(bits, "bit"));
    assert_eq!(shown, ["0 bit", "999 bit", "1.00 kbit", "12.3 kbit", "100 kbit", "5000 Gbit"]);
    assert_eq!(
        [59, 60, 7200, 172_800].map(ago),
        ["just now", "1 minute ago", "2 hours ago", "2 days ago"]
    );
}

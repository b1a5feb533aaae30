//! Each start of a server that a log shows, with what its boot says of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use crate::formats::Tags;
use crate::formats::logs::arguments::{OF_A_PART, SERVED_NAMES};
use crate::lake::FileId;
use crate::silver::identity::{Model, keys};
use crate::silver::join::{Source, Window, seconds};
use crate::silver::loadtest::unlabelled::from_json;
use crate::silver::logs::boots::table::{BootStretch, LoggedBoot, Outcome};
use crate::silver::logs::uptimes::Uptime;
use crate::step::Inputs;
use crate::table::Text;

pub struct LoggedServer {
    pub file: FileId,
    pub uptime: Uptime,
    /// When it ran, up to the next start of its worker if its log is silent until then.
    pub window: Option<Window>,
    /// Whether it is known not to have run after that.
    pub has_ended: bool,
    pub boot_line: Option<i64>,
    /// Shared by the many starts that are alike.
    pub account: Rc<BootAccount>,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub struct BootAccount {
    /// The engine and its parallelism.
    pub tags: Tags,
    pub settings: Tags,
    /// The path that it loaded, and the names that it serves.
    pub models: Vec<Text>,
}

/// What a boot says of its system.
pub fn account_of(boot: &LoggedBoot) -> Result<BootAccount> {
    let mut settings = from_json(boot.settings.as_deref().unwrap_or_default())?;
    let served = settings.remove(SERVED_NAMES).unwrap_or_default();
    let served = served.split(['[', ']', '\'', ',', ' ']).filter(|name| !name.is_empty()).map(Text::new);
    // llama.cpp logs the file that it loaded, and answers to any name.
    let loaded = boot.served_model.clone().filter(|_| boot.engine.as_deref() != Some("llamacpp"));
    let models = loaded.into_iter().chain(served).collect();
    settings.extend(boot.slots.map(|slots| ("slots".into(), slots.to_string())));
    let named = [("engine", &boot.engine), (keys::ENGINE_VERSION, &boot.engine_version)];
    let mut tags: Tags =
        named.iter().filter_map(|(key, value)| Some(((*key).into(), value.as_deref()?.into()))).collect();
    tags.extend(settings.remove_entry("quantization"));

    let degrees =
        [("tp", boot.tensor_parallel_size), ("pp", boot.pipeline_parallel_size), ("dp", boot.data_parallel_size)];
    if degrees.iter().any(|(_, degree)| degree.is_some()) {
        // The parallelism of one worker is not that of a system of several.
        let is_a_part = OF_A_PART.iter().any(|key| settings.contains_key(*key));
        for (key, degree) in degrees {
            let (kept_in, key) =
                if is_a_part { (&mut settings, format!("worker.{key}")) } else { (&mut tags, key.into()) };
            kept_in.insert(key, degree.unwrap_or(1).to_string());
        }
    }
    Ok(BootAccount { tags, settings, models })
}

struct Boot {
    id: i64,
    has_failed: bool,
    account: Rc<BootAccount>,
}

fn boots_by_id(inputs: &Inputs) -> Result<HashMap<i64, Boot>> {
    let (mut boots, mut accounts) = (HashMap::new(), HashSet::new());
    inputs.try_scan(|boot: LoggedBoot| {
        let account = Rc::new(account_of(&boot)?);
        accounts.insert(account.clone());
        let account = accounts.get(&account).cloned().unwrap_or(account);
        boots.insert(boot.boot_id, Boot { id: boot.boot_id, has_failed: boot.outcome == Outcome::Failed, account });
        Ok(())
    })?;
    Ok(boots)
}

/// By file and line. A start that several logs or nodes show is here once, and one that failed is not.
pub fn all(inputs: &Inputs) -> Result<Vec<LoggedServer>> {
    let boots = boots_by_id(inputs)?;
    let mut boot_ids = HashMap::<(FileId, Option<Text>), BTreeMap<i64, i64>>::new();
    inputs.scan(|stretch: BootStretch| {
        let file = FileId { path: stretch.source_file, sha256: stretch.source_sha256 };
        boot_ids.entry((file, stretch.worker_id)).or_default().insert(stretch.source_line, stretch.boot_id);
    })?;

    let mut servers = Vec::<LoggedServer>::new();
    let mut place_of_boot = HashMap::new();
    inputs.scan_files::<Uptime>(|file, uptimes| {
        for mut server in with_windows(&file.id(), uptimes) {
            let starts = boot_ids.get(&(file.id(), server.uptime.worker_id.clone()));
            let start = starts.and_then(|starts| starts.range(..=server.uptime.last_line).next_back());
            let Some((&line, boot)) = start.and_then(|(line, id)| Some((line, boots.get(id)?))) else {
                servers.push(server);
                continue;
            };
            if boot.has_failed && server.uptime.n_reports == 0 {
                continue;
            }
            (server.boot_line, server.account) = (Some(line), boot.account.clone());
            let place = *place_of_boot.entry(boot.id).or_insert(servers.len());
            match servers.get_mut(place) {
                Some(copy) if copy.uptime.n_reports < server.uptime.n_reports => *copy = server,
                Some(_) => {}
                None => servers.push(server),
            }
        }
        Ok(())
    })?;
    servers.sort_by(|a, b| (&a.file, a.uptime.source_line).cmp(&(&b.file, b.uptime.source_line)));
    Ok(servers)
}

fn with_windows(file: &FileId, uptimes: impl Iterator<Item = Uptime>) -> Vec<LoggedServer> {
    let mut servers = Vec::<LoggedServer>::new();
    let mut latest_of_worker = HashMap::new();
    for uptime in uptimes {
        if let Some(place) = latest_of_worker.insert(uptime.worker_id.clone(), servers.len()) {
            let earlier = &mut servers[place];
            if let (false, Some(window), Some(next)) = (earlier.has_ended, &mut earlier.window, uptime.first_at_utc) {
                window.to = window.to.max(seconds(next));
            }
            earlier.has_ended = true;
        }
        let engine = uptime.engine.iter().map(|engine| ("engine".into(), engine.to_string()));
        servers.push(LoggedServer {
            file: file.clone(),
            window: Window::between(uptime.first_at_utc, uptime.last_at_utc),
            has_ended: uptime.is_stopped,
            boot_line: None,
            account: Rc::new(BootAccount { tags: engine.collect(), ..BootAccount::default() }),
            uptime,
        });
    }
    servers
}

impl LoggedServer {
    pub fn source(&self, inputs: &Inputs) -> Source {
        let mut source = Source::of(&self.file, inputs);
        source.address = Some(format!("{}:{}", self.file.path, self.uptime.source_line).into());
        source.n_readings = self.uptime.n_reports;
        source.party.window = self.window;
        source.party.is_zone_assumed = self.uptime.is_zone_assumed;
        source.party.models = self.account.models.iter().map(|served| Model::of(served, &inputs.settings)).collect();
        source.party.add_traits(&self.account.tags);
        source
    }
}

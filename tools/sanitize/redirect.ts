// Preloaded into every process and worker thread of a sanitized run, so that each loads the sanitized addon.
const { dlopen } = process;
process.dlopen = (module, path, ...flags) =>
  dlopen(module, path.endsWith("steerbeam.node") ? process.env.STEERBEAM_SANITIZED_ADDON! : path, ...flags);

// Preloaded into every process and worker thread of a sanitized or emulated run, so that each loads that build.
const { dlopen } = process;
process.dlopen = (module, path, ...flags) =>
  dlopen(module, path.endsWith("steerbeam.node") ? process.env.STEERBEAM_TESTED_ADDON! : path, ...flags);

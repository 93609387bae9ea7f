/** Each round has the same prompts, which the peers read afresh. An older checkout has no cache, and refuses the option. */
export const withoutPromptCache = <Model>(load: (more: { promptCache?: 0 }) => Promise<Model>): Promise<Model> =>
  load({ promptCache: 0 }).catch((error: Error) =>
    /promptCache/.test(error.message) ? load({}) : Promise.reject(error),
  );

export const STYLE = `
:root { color-scheme: light dark; --ink: #1c2330; --soft: #5b6578; --rule: #dde2ea; --paper: #fff; --wash: #f4f6fa;
  --line: #b4bdcc; --route: #2f5fe0; --phrase: #8a36c9; --met: #12805c; --miss: #c2510f }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8f0; --soft: #9aa5b8; --rule: #2c3444; --paper: #12161e;
  --wash: #1a202b; --line: #4a556a; --route: #7ca1ff; --phrase: #d09bff; --met: #4cc79a; --miss: #f59a5b } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1180px;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem; margin: 0 }
h2 { font-size: 1.15rem; margin: 0 0 .25rem }
h3 { font-size: 1rem; margin: 1.75rem 0 .4rem }
p { margin: .2rem 0 }
section { border-top: 1px solid var(--rule); margin-top: 1.5rem; padding-top: 1.5rem }
summary { cursor: pointer; color: var(--soft); font-size: .875rem; padding: .3rem 0 }
.note { color: var(--soft); font-size: .875rem; font-weight: normal }
.source { white-space: pre-wrap; color: var(--soft) }
.output { font-size: 1.15rem; background: var(--wash); border-radius: 10px; padding: .9rem 1.1rem; margin: .6rem 0;
  white-space: pre-wrap }
.output p + p { margin-top: .5rem }
.output .miss:not(.label) { font-size: .8rem }
mark { color: var(--phrase); background: color-mix(in srgb, var(--phrase) 13%, transparent); font-weight: 600;
  border-radius: 4px }
.met { color: var(--met); fill: var(--met) }
.miss { color: var(--miss); fill: var(--miss) }
.label, .tag { font-size: .78rem; border-radius: 1rem; padding: .1rem .55rem; white-space: nowrap;
  background: color-mix(in srgb, currentColor 13%, transparent) }
.tag { color: var(--soft); font-weight: normal }
.beside { display: grid; grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)); gap: 2rem }
.beside ol, .beside ul { margin: 0; padding-left: 1.4rem }
.beside li { margin-bottom: .5rem }
.beside .source { max-height: 34rem; overflow-y: auto }
.evidence { color: var(--ink); background: color-mix(in srgb, var(--met) 14%, transparent) }
sup { color: var(--met); font-weight: 600 }
.scroll { overflow-x: auto; margin-top: .6rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .3rem 2rem .3rem 0; text-align: left; border-bottom: 1px solid var(--rule) }
thead th { font-weight: normal; font-size: .875rem; color: var(--soft) }
svg { display: block }
path { fill: none }
.lane0 { fill: var(--wash) }
.lane1 { fill: var(--paper) }
.axis { font-size: 12px; fill: var(--soft) }
.middle, .refused, .token { text-anchor: middle }
.edge { stroke: var(--line); stroke-width: .8 }
.edge.strong { stroke: var(--soft); stroke-width: 1.3 }
.route { stroke: var(--route); stroke-width: 2.6 }
.dot { fill: var(--soft) }
.stop { fill: var(--route) }
.refused { font-size: 13px; fill: var(--miss); cursor: default }
.token text { font: 12px ui-monospace, monospace; fill: var(--ink) }
.token rect { fill: var(--line) }
.token.phrase text, .token.phrase rect { fill: var(--phrase); font-weight: bold }
.option { display: grid; grid-template-columns: 2.6rem 1fr minmax(7rem, 13rem); gap: .8rem; padding: .45rem .7rem;
  border-left: 3px solid transparent; align-items: baseline }
.option.survived, .option.chosen { background: var(--wash); border-color: var(--line); margin-bottom: 2px }
.option.chosen { border-color: var(--route); background: color-mix(in srgb, var(--route) 10%, transparent) }
.option.lost { color: var(--soft) }
.score { font-variant-numeric: tabular-nums }
.bar { display: flex; height: 6px; border-radius: 3px; overflow: hidden; background: var(--rule) }
.bar .model { background: var(--route) }
.bar .guide { background: var(--miss) }`;

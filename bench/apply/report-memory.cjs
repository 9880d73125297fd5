// Loaded into a measured process, to say how much memory it took at most.
process.on('exit', () => require('node:fs').writeSync(2, `\npeak-kb=${process.resourceUsage().maxRSS}\n`));

"""Load a .heapsnapshot with the code of Chromium's own DevTools, and print what that makes of it as JSON."""
import json
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

MODULE = "devtools://devtools/bundled/entrypoints/heap_snapshot_worker/heap_snapshot_worker.js"
SCRIPT = """
const [module, text, done] = arguments;
import(module).then(async ({HeapSnapshot, HeapSnapshotLoader}) => {
  const channel = new MessageChannel();
  new HeapSnapshot.SecondaryInitManager(channel.port2);
  const loader = new HeapSnapshotLoader.HeapSnapshotLoader({sendEvent() {}});
  loader.write(text);
  loader.close();
  const snapshot = await loader.buildSnapshot(channel.port1);
  const seen = {bytes: snapshot.totalSize, retained: {}, fields: {}};
  for (let index = 0; index < snapshot.nodeCount; index++) {
    const node = snapshot.createNode(index * snapshot.nodeFieldCount);
    seen.retained[node.name()] = Math.max(seen.retained[node.name()] ?? 0, node.retainedSize());
    if (node.edgesCount() > 0) seen.fields[node.name()] = node.edges().item().name();
  }
  return seen;
}).then(done, error => done({error: error.stack}));
"""


def main(path: str) -> None:
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
                     "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"):
        options.add_argument(argument)
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.get(MODULE)
        seen = browser.execute_async_script(SCRIPT, MODULE, Path(path).read_text(encoding="utf-8"))
    if "error" in seen:
        sys.exit(seen["error"])
    print(json.dumps(seen))


if __name__ == "__main__":
    main(sys.argv[1])

"""usage: /usr/bin/python3 tests/page/measure.py REPORT.html...

Prints how long a report takes to open and to answer clicks: on the clock, and in processor time of the page's thread.
"""

import pathlib
import sys
import time

from harness import chromium

CLICKS = [('nav a', 'Statistics'), ('button', 'Go to peak'), ('button', 'Whole run'), ('button', 'All'),
          ('.row a', ''), ('nav a', 'Call Tree'), ('label', 'Invert'), ('label', 'Hide system'), ('label', 'Flatten'),
          ('label', 'Invert'), ('nav a', 'Flame Graph'), ('.boxes div:nth-child(4)', ''), ('nav a', 'Histograms'),
          ('nav a', 'Leaks'), ('nav a', 'Memory Graph'), ('.box[aria-pressed=false]', ''), ('nav a', 'Dominators'),
          ('nav a', 'Overview')]

SETTLE = '''
    const done = arguments[arguments.length - 1];
    const ready = () => document.querySelector('main') && !document.querySelector('.waiting');
    const check = () => requestAnimationFrame(() => setTimeout(ready() ? done : check));
    check();'''
CLICK = '[...document.querySelectorAll(arguments[0])].find(e => e.textContent.includes(arguments[1]))' \
        '?.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}));'

driver = chromium()
driver.execute_cdp_cmd('Performance.enable', {'timeDomain': 'threadTicks'})


def processor_time():
    metrics = driver.execute_cdp_cmd('Performance.getMetrics', {})['metrics']
    return next(metric['value'] for metric in metrics if metric['name'] == 'TaskDuration')


def show(label, started, used):
    print(f'{1000 * (time.time() - started):6.0f} ms {1000 * (processor_time() - used):6.0f} ms  {label}')


for path in map(pathlib.Path, sys.argv[1:]):
    print(f'{path}: {path.stat().st_size / 1e6:.2f} MB')
    started = time.time()
    driver.get(path.resolve().as_uri())
    driver.execute_async_script(SETTLE)
    show('open', started, 0)
    for selector, text in CLICKS:
        used, started = processor_time(), time.time()
        driver.execute_async_script(CLICK + SETTLE, selector, text)
        show(text or selector, started, used)
    for message in driver.get_log('browser'):
        print(message['message'])

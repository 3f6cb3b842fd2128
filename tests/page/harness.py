"""Builds and records the test programs, and drives one Chromium for all tests."""

import atexit
import contextlib
import functools
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import unittest

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = pathlib.Path(os.environ.get('HEAPSCOPE_BUILD_DIR', ROOT / 'build'))
HEAPSCOPE = BUILD / 'bin/heapscope'
SCRATCH = pathlib.Path(tempfile.mkdtemp(prefix='heapscope-page-'))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

SHOP = HERE / 'programs/shop.c'
VIEWS = ['overview', 'statistics', 'tree', 'flame', 'histograms', 'generations', 'leaks', 'graph', 'retained',
         'resident']


def run(*words, statuses=(0,)):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, cwd=SCRATCH, timeout=300)
    assert done.returncode in statuses, f'{words} gave {done.returncode}: {done.stderr}'
    return done.stdout


def new_path(suffix):
    return pathlib.Path(tempfile.mkdtemp(dir=SCRATCH)) / f'file{suffix}'


def need_tool(test, tool):
    if shutil.which(tool):
        return
    test.assertNotEqual(os.environ.get('CI'), 'true', f'{tool} is missing')
    with open(BUILD / 'left-out.txt', 'a') as left_out:
        print(f'Left out, for lack of {tool}: {test.id()}', file=left_out)
    test.skipTest(f'no {tool}')


@functools.cache
def program(source):
    hooks = ['-I', ROOT / 'preload/include']
    compiler = {'.c': ['cc', '-pthread', *hooks], '.cpp': ['c++', '-std=c++17', *hooks],
                '.swift': ['swiftc']}[source.suffix]
    binary = new_path('').with_name(source.stem)
    run(*compiler, '-g', source, '-o', binary)
    return binary


@functools.cache
def record(source, *arguments, options=()):
    trace = new_path('.heapscope')
    run(HEAPSCOPE, 'record', '-o', trace, *options, '--', program(source), *arguments)
    return trace


@functools.cache
def report(trace, *options):
    page = new_path('.html')
    run(HEAPSCOPE, 'report', trace, '-o', page, *options)
    return page.as_uri()


def ask(command, *words):
    return json.loads(run(HEAPSCOPE, command, *words, '--json', statuses=(0, 1)))


@contextlib.contextmanager
def view(trace, *options):
    words = [HEAPSCOPE, 'view', trace, *options]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@functools.cache
def chromium():
    options = webdriver.ChromeOptions()
    for flag in ['--headless=new', '--no-sandbox', '--disable-gpu', '--disable-dev-shm-usage',
                 '--window-size=1440,1040',
                 '--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']:
        options.add_argument(flag)
    options.set_capability('goog:loggingPrefs', {'browser': 'ALL', 'performance': 'ALL'})
    driver = webdriver.Chrome(service=Service(shutil.which('chromedriver')), options=options)
    atexit.register(driver.quit)
    return driver


class PageTest(unittest.TestCase):
    """Every test also fails on a console message, or on a request for anything but the page and its own server."""

    def setUp(self):
        self.driver = chromium()
        self.driver.get('about:blank')
        self.driver.get_log('browser')
        self.driver.get_log('performance')
        self.opened = ['data:', 'about:']

    def tearDown(self):
        self.assertEqual([entry['message'] for entry in self.driver.get_log('browser')], [])
        messages = [json.loads(entry['message'])['message'] for entry in self.driver.get_log('performance')]
        urls = [m['params']['request']['url'] for m in messages if m['method'] == 'Network.requestWillBeSent']
        self.assertEqual([url for url in urls if not url.startswith(tuple(self.opened))], [])

    def wait(self, condition):
        ignored = [StaleElementReferenceException]
        return WebDriverWait(self.driver, 60, 0.02, ignored).until(lambda _: condition())

    def open(self, url, place=''):
        self.opened.append(url)
        self.driver.get(f'{url}#{place}')
        self.settle()

    def settle(self):
        self.driver.execute_async_script('requestAnimationFrame(() => setTimeout(arguments[0]))')
        self.wait(lambda: self.all('main') and not self.all('.waiting, [aria-busy=true]'))

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector, text=''):
        script = 'return [...document.querySelectorAll(arguments[0])].find(e => e.textContent.includes(arguments[1]))'
        try:
            return self.wait(lambda: self.driver.execute_script(script, selector, text))
        except Exception:
            self.fail(f'no {selector} with {text!r} in:\n{self.all("body")[0].text}')

    def click(self, selector, text=''):
        self.find(selector, text).click()
        self.settle()

    def rows(self, table):
        """By column: the exact figure of a cell that has one, else its text."""
        table = self.find(f'[aria-label="{table}"].table')
        return self.driver.execute_script('''
            return [...arguments[0].querySelectorAll('.row')].map(row => Object.fromEntries([...row.children].map(
                cell => [cell.dataset.column, cell.querySelector('data') ? Number(cell.querySelector('data').value)
                    : (cell.querySelector('.symbol') ?? cell).textContent])))''', table)

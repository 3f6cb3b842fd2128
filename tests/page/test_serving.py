import http.client
import subprocess
import unittest
import urllib.parse

from harness import HEAPSCOPE, SHOP, VIEWS, PageTest, ask, new_path, program, record, report, view

MARKUP = '</script><img src=x onerror="document.title=1"><!--'


class Page(PageTest):
    def test_names_from_a_trace_stay_text(self):
        trace = record(SHOP, MARKUP, options=('--arguments',))
        with view(trace) as served:
            for url in [report(trace), served]:
                for name in VIEWS:
                    self.open(url, f'view={name}')
                    self.assertEqual(self.all('img'), [])
                self.assertEqual(self.driver.title, 'shop – heapscope')
                self.click('nav a', 'Generations')
                self.find('.row', MARKUP)
                self.find('.command', MARKUP)

    def test_a_mistyped_address_breaks_nothing(self):
        for name in VIEWS + ['nonsense']:
            place = f'view={name}&from=9e9&to=1&object=99999&node=zz&snapshot=77&open=1.x&sort=-'
            self.open(report(record(SHOP)), place)
            self.assertNotEqual(self.find('main').text, '')

    def test_a_live_trace_is_followed_and_marked(self):
        trace = new_path('.heapscope')
        words = [HEAPSCOPE, 'record', '-o', trace, '--', program(SHOP), 'wait']
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as shop:
            self.assertEqual(shop.stdout.readline(), b'open\n')
            with view(trace) as url:
                self.open(url, 'view=statistics&search=order')
                shop.stdin.write(b'x')
                shop.stdin.flush()
                self.wait(lambda: self.rows('Categories')[-1]['all-count'] == 250)
                self.click('nav a', 'Generations')
                for button, name in [('Mark Generation', 'mark'), ('Snapshot Now', 'snapshot')]:
                    self.click('button:enabled', button)
                    self.find('[aria-label=Generations] .row', name)
                shop.stdin.close()
                self.wait(lambda: not self.all('header .toggle'))
                self.driver.get('about:blank')  # or a last question may find the server gone
        self.assertEqual(len(ask('growth', trace)['generations']), 5)


class Server(unittest.TestCase):
    def get(self, url, host=None):
        parts = urllib.parse.urlsplit(url)
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
        connection.request('GET', f'{parts.path}?{parts.query}', headers={'Host': host or parts.netloc})
        with connection.getresponse() as response:
            answer = response.status, response.read().decode()
        connection.close()
        return answer

    def test_only_the_printed_address_is_served(self):
        with view(record(SHOP)) as url, view(record(SHOP)) as other:
            root, token, _ = url.rsplit('/', 2)
            self.assertRegex(url, r'^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$')
            self.assertNotIn(token, other)
            self.assertEqual(self.get(url + 'trace')[0], 200)
            self.assertEqual(self.get(url + 'trace', 'localhost:8000')[0], 200)
            self.assertEqual(self.get(url + 'trace', 'localhost.example.com')[0], 403)
            self.assertEqual(self.get(f'{root}/trace')[0], 403)
            self.assertEqual(self.get(f'{root}/{"0" * 32}/trace')[0], 403)

    def test_only_named_sources_are_served(self):
        private = new_path('.c')
        private.write_text('int private_word;')
        with view(record(SHOP)) as url:
            self.assertIn('take_order', self.get(url + 'sources?' + urllib.parse.urlencode({'file': SHOP}))[1])
            self.assertEqual(self.get(url + 'sources?' + urllib.parse.urlencode({'file': private})),
                             (400, 'The trace names no such file.'))

    def test_a_bad_question_gets_one_line(self):
        with view(record(SHOP)) as url:
            for question in ['objects?snapshot=0&object=4000000000', 'kinds?snapshot=9', 'activity?thread=x', 'blocks',
                             'activity?start=9&end=3', 'mark?process=0']:
                status, text = self.get(url + question)
                self.assertEqual((status, text.count('\n')), (400, 0), question)

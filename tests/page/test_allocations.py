import urllib.parse

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from harness import HEAPSCOPE, SHOP, VIEWS, PageTest, ask, new_path, record, report, run, view

FIGURES = {'all-count': 'count', 'all-bytes': 'bytes', 'persistent-count': 'persistent_count',
           'persistent-bytes': 'persistent_bytes'}


class Allocations(PageTest):
    def assert_statistics_match(self, trace, *options):
        total, *categories = self.rows('Categories')
        rows = ask('allocations', trace, '--by', 'category', *options)['rows']
        self.assertEqual(sorted([row[column] for column in FIGURES] for row in categories),
                         sorted([row[key] for key in FIGURES.values()] for row in rows))
        self.assertEqual(total['all-bytes'], sum(row['bytes'] for row in rows))

    def drag_around_peak(self):
        """From just before the morning to the evening: the peak lies between them, however long each step took."""
        morning, evening = (self.find('.flags > g', name).find_element(By.TAG_NAME, 'path')
                            for name in ['morning', 'evening'])
        ActionChains(self.driver, duration=0).move_to_element_with_offset(morning, -3, 40).click_and_hold() \
            .move_to_element_with_offset(evening, 0, 40).release().perform()
        self.settle()

    def test_figures_equal_the_json(self):
        trace = record(SHOP)
        summary = ask('summary', trace)
        self.open(report(trace))
        self.assertEqual(int(self.find('.finding strong data').get_attribute('value')), summary['peak_bytes'])
        self.click('nav a', 'Statistics')
        self.assert_statistics_match(trace)
        self.assertEqual(self.rows('Categories')[0]['peak-bytes'], summary['peak_bytes'])
        self.click('nav a', 'Histograms')
        counts = [int(cell.get_attribute('value')) for cell in self.all('[aria-label=Size] td:nth-child(3) data')]
        self.assertEqual(sum(counts), summary['allocations'])
        self.click('nav a', 'Leaks')
        leaked = ask('leaks', trace)['leaked_bytes']
        self.assertGreater(leaked, 0)
        self.assertEqual(sum(row['bytes'] for row in self.rows('Leaks')), leaked)

    def test_a_range_around_the_peak_finds_its_function(self):
        self.open(report(record(SHOP)), 'view=statistics')
        self.assertEqual(self.rows('Categories')[1]['category'], 'load_catalogue')
        self.drag_around_peak()
        top = self.rows('Categories')[1]
        self.assertEqual((top['category'], top['peak-bytes']), ('print_inventory', 2_000_000))
        self.driver.back()
        self.wait(lambda: self.rows('Categories')[1]['category'] == 'load_catalogue')

    def test_one_click_goes_to_the_peak(self):
        self.open(report(record(SHOP)))
        self.click('button', 'Go to peak')
        self.assertEqual(self.rows('Categories')[0]['persistent-bytes'], ask('summary', record(SHOP))['peak_bytes'])

    def test_view_is_exact_for_any_range(self):
        trace = record(SHOP)
        start, end = (ask('summary', trace)['duration_ns'] * part // 97 for part in (13, 71))
        with view(trace) as url:
            for place in [f'from={start}&to={end}', f'zoom={start}-{end}']:
                self.open(url, f'view=statistics&{place}')
                self.assert_statistics_match(trace, '--from', f'{start}ns', '--to', f'{end}ns')

    def test_at_peak_includes_older_blocks_as_the_command_does(self):
        trace = record(SHOP)
        summary = ask('summary', trace)
        start = next(flag['time_ns'] for flag in summary['snapshots'] if flag['name'] == 'morning')
        rows = ask('allocations', trace, '--by', 'category', '--at', 'peak', '--from', f'{start}ns')['rows']
        with view(trace) as served:
            for url in [report(trace), served]:
                self.open(url, f'view=statistics&show=peak&from={start}')
                shown = {row['category']: row['peak-bytes'] for row in self.rows('Categories')[1:]}
                self.assertEqual(sorted(shown.values()), sorted(row['persistent_bytes'] for row in rows))
                self.click('.row a', 'load_catalogue')
                self.assertEqual(sum(row['size'] for row in self.rows('Blocks')), shown['load_catalogue'])

    def test_a_category_opens_to_its_blocks(self):
        with view(record(SHOP)) as served:
            for url in [report(record(SHOP)), served]:
                self.open(url, 'view=statistics&show=peak')
                self.click('.row a', 'print_inventory')
                self.assertEqual([row['size'] for row in self.rows('Blocks')], [200_000] * 10)
                self.find('aside .stack li', 'main')

    def test_call_tree_options(self):
        self.open(report(record(SHOP)), 'view=tree')
        self.click('label', 'Hide system libraries')
        self.assertEqual(self.rows('Call tree')[0]['name'], 'main')
        self.click('label', 'Invert')
        top = self.rows('Call tree')[0]
        self.assertEqual((top['name'], top['count']), ('format_receipt', 4000))
        self.click('label', 'Separate by thread')
        threads = self.rows('Call tree')
        self.assertEqual([row['count'] for row in threads][1:], [7])

    def test_a_thread_can_be_chosen(self):
        self.open(report(record(SHOP)), 'view=statistics')
        self.click('[aria-label=Thread] option:last-child')
        self.assertEqual([row['category'] for row in self.rows('Categories')[1:]], ['sweep_floor'])

    def test_flame_graph_zooms_and_searches(self):
        self.open(report(record(SHOP)), 'view=flame&show=peak')
        self.click('.boxes div', 'print_inventory')
        self.find('.caption', '2.00 MB in 10 blocks')
        self.assertNotIn('load_catalogue', self.find('.boxes').text)
        self.click('button', 'Reset zoom')
        self.find('input[type=search]').send_keys('catalog')
        self.assertEqual(self.find('.boxes .match').text, 'load_catalogue')

    def test_the_keyboard_alone_reaches_a_block(self):
        self.open(report(record(SHOP)))
        ActionChains(self.driver).send_keys('2', '/', 'inventory', Keys.TAB, Keys.END, Keys.ENTER).perform()
        self.assertEqual(len(self.rows('Blocks')), 10)

    def test_source_lines_carry_their_bytes_and_only_on_request(self):
        place = urllib.parse.urlencode({'file': SHOP, 'line': 23})
        self.open(report(record(SHOP)), place)
        self.find('.source .empty', '--source')
        with view(record(SHOP)) as served:
            for url in [report(record(SHOP), '--source'), served]:
                self.open(url, place)
                self.assertIn('25.6 kB', self.find('.source .code > div', 'kept for ever').text)

    def test_generations_equal_the_json_and_name_the_owner(self):
        self.open(report(record(SHOP)), 'view=generations')
        self.assertEqual([(row['name'], row['born'], row['freed'], row['net']) for row in self.rows('Generations')],
                         [(row['name'], row['born_bytes'], row['freed_bytes'], row['net_bytes'])
                          for row in ask('growth', record(SHOP))['generations']])
        owner = self.rows('Growth')[0]
        self.assertIn('orders', owner['owner'])
        self.assertEqual(owner['net'], 12_800)

    def test_the_resident_account_equals_the_json(self):
        self.open(report(record(SHOP)), 'view=resident')
        self.click('[aria-label=Account] option', 'evening')
        rows = [(row['use'], row['bytes']) for row in self.rows('Resident memory')]
        for row in ask('resident', record(SHOP), '--at', 'evening')['rows'][:4]:
            self.assertIn((row['label'], row['bytes']), rows)

    def test_a_sampled_trace_is_labelled_in_every_view(self):
        trace = record(SHOP, options=('--sample', '64KiB'))
        for name in VIEWS:
            self.open(report(trace), f'view={name}')
            self.find('nav .badge', 'estimates')
        self.click('nav a', 'Statistics')
        self.assert_statistics_match(trace)
        self.click('nav a', 'Leaks')
        self.find('body', 'searched only in the earlier snapshot')

    def test_comparison(self):
        traces = record(SHOP), record(SHOP, 'catalogue')
        page = new_path('.html')
        run(HEAPSCOPE, 'diff', *traces, '-o', page)
        self.open(page.as_uri())
        self.find('.boxes div', 'print_inventory').click()
        self.find('.caption', '2.00 MB → 2.00 MB (no change)')
        self.click('nav a', 'By Type')
        changes = {row['name']: row['change'] for row in self.rows('Type')}
        self.assertEqual(changes['catalogue'], 3_000_000)

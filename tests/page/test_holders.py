from harness import HERE, ROOT, PageTest, ask, record, report, run, view

STORE = HERE.parent / 'commands/programs/store.cpp'


class Holders(PageTest):
    def test_views_open_on_the_largest_snapshot(self):
        trace = record(STORE)
        with view(trace) as served:
            for url in [report(trace), served]:
                self.open(url)
                self.find('.finding .chain', 'hot_rows')
                self.click('.finding a', 'See what holds them')
                self.find('[aria-label=Snapshot] option:checked', '“full”')
                self.find('.row', 'shared: reader, writer')
                self.assertEqual(self.rows('Dominator tree')[0]['retained'],
                                 ask('why', trace)['tree'][0]['retained_bytes'])

    def test_growth_comes_before_no_leaks(self):
        self.open(report(record(STORE)))
        self.find('.finding', 'between two snapshots')
        self.assertEqual([badge.text for badge in self.all('.finding > .badge')[:2]], ['Growing', 'No leaks'])

    def test_a_snapshot_has_one_time_and_a_pause(self):
        self.open(report(record(STORE)), 'view=generations')
        time = next(row['time'] for row in self.rows('Generations') if row['name'] == 'full')
        self.click('nav a', 'Dominators')
        self.find('[aria-label=Snapshot] option', f'“full” at {time}:')
        self.find('.flags title', 'paused')

    def test_resident_memory_is_drawn_above_the_heap(self):
        self.open(report(record(STORE)))
        if not self.all('.plot .resident'):
            self.click('.legend label', 'Resident')
        tops = self.driver.execute_script(
            'return [".plot .resident", ".plot path[fill]"].map(s => document.querySelector(s).getBBox().y)')
        self.assertLess(*tops)

    def test_many_children_are_gathered(self):
        self.open(report(record(STORE, 'fork')))
        self.find('.legend', '12 exits')
        self.assertLessEqual(len(self.all('.flags .snapshot')), 1)
        self.click('.finding a', 'in serve_client')
        self.find('[aria-label=Process] option:checked', '900 kB')

    def test_a_finding_lists_where_it_was_made(self):
        self.open(report(record(HERE.parent / 'runners/programs/marks.c')), 'view=leaks')
        self.find('aside .tests li', '×1mark “leaks <one>”')
        self.find('aside .tests li', '×2mark “leaks two”')

    def test_names_are_cut_where_they_carry_least(self):
        script = run('esbuild', ROOT / 'viewer/web/page/model/names.ts', '--bundle', '--global-name=names')
        for name, length, expected in [
                ('clang::Parser::ParseStatement', 25, 'Parser::ParseStatement'),
                ('clang::Parser::ParseStatement', 20, 'ParseStatement'),
                ('clang::Parser::ParseStatement', 8, 'ParseSt…'),
                ('std::vector<db::Row> storage', 20, 'vector<Row> storage'),
                ('closure #1 in Shop.CartTests.testTotal', 35, 'closure #1 in CartTests.testTotal'),
                ('libcrypto.so.3+0x1f00', 12, 'libcrypto.s…')]:
            self.assertEqual(self.driver.execute_script(f'{script}; return names.abridge(...arguments)', name, length),
                             expected)

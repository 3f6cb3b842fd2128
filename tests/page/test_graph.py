from harness import HEAPSCOPE, HERE, ROOT, SHOP, PageTest, ask, need_tool, new_path, record, report, run, view

CYCLES = ROOT / 'tests/cases/cpp/cycles.cpp'


class Graph(PageTest):
    def assert_two_clicks_lead_to(self, trace, field, line):
        with view(trace) as served:
            for url in [report(trace, '--source'), served]:
                self.open(url)
                self.click('.finding a', 'Weaken')
                self.find('.canvas .edge.weaken text', field)
                self.click('.remedy .source-link')
                self.find('.source [aria-current]', line)

    def test_cpp_field(self):
        self.assert_two_clicks_lead_to(record(CYCLES, 'cycle'), 'orchard', 'std::shared_ptr<Orchard> orchard;')

    def test_cpp_capture(self):
        self.assert_two_clicks_lead_to(record(CYCLES, 'closure'), 'self', 'on_frost = [self, step]')

    def test_swift_capture(self):
        need_tool(self, 'swiftc')
        self.assert_two_clicks_lead_to(record(HERE / 'programs/kettle.swift'), '', 'onBoil = { self.heat += step }')

    def test_the_leaks_are_still_listed_after_a_visit_to_the_graph(self):
        self.open(report(record(CYCLES, 'cycle')), 'view=leaks')
        self.click('aside a', 'Show in the memory graph')
        self.click('nav a', 'Leaks')
        self.find('.row', 'Retain cycle')

    def test_suppressed_leaks_are_set_apart(self):
        trace = record(CYCLES, 'cycle')
        known = new_path('.supp')
        known.write_text('type:Orchard\n')
        hidden = ask('leaks', trace, '--suppressions', known)['suppressed_count']
        with view(trace, '--suppressions', known) as served:
            for url in [report(trace, '--suppressions', known), served]:
                self.open(url)
                self.find('.finding', 'no lost block beyond those that are suppressed')
                self.click('nav a', 'Leaks')
                self.find('.verdict', f'in {hidden} blocks suppressed')
                self.assertEqual(self.all('.row'), [])

    def test_inspector_equals_the_json(self):
        trace = record(CYCLES, 'containers')
        self.open(report(trace), 'view=graph')
        self.click('.box', 'Keeper')
        layout = ask('layout', trace, 'Keeper')
        size = self.find('.facts div', 'Instance size').find_element('tag name', 'data').get_attribute('value')
        self.assertEqual(int(size), layout['size'])
        for field in layout['fields']:
            self.assertTrue(self.find('.layout tbody tr', field['name']).text.startswith(str(field['offset'])))
        self.click('button', 'References')
        self.assertNotEqual(self.find('.canvas g.edge.weak path').value_of_css_property('stroke-dasharray'),
                            self.find('.canvas g.edge.strong path').value_of_css_property('stroke-dasharray'))

    def test_a_long_list_leads_back_to_its_root(self):
        with view(record(SHOP)) as served:
            for url in [report(record(SHOP)), served]:
                self.open(url, 'view=retained')
                rows = self.rows('Dominator tree')
                self.assertEqual(rows[0]['retained'], 3_000_000)
                self.assertIn(('orders', 25_600), [(row['name'], row['retained']) for row in rows])
                self.click('nav a', 'Memory Graph')
                self.click('.kinds .row', 'order')
                self.click('.kinds .row', 'more')
                self.wait(lambda: len(self.all('.kinds [aria-level="2"]')) > 15)
                self.all('.kinds [aria-level="2"]')[15].click()
                self.find('.box.root', 'orders')
                self.find('.box.note', 'on the way')
                boxes = len(self.all('.box'))
                self.all('.box[aria-pressed=false]')[-1].click()
                self.wait(lambda: len(self.all('.box')) > boxes)

    def test_an_owner_has_its_type_and_the_gap_in_its_path(self):
        trace = record(HERE / 'programs/archive.cpp')
        owner = ask('growth', trace)['generations'][1]['owners'][0]
        self.assertEqual(owner['type'], 'std::vector<int>')
        skipped = sum(edge.get('skipped', 0) for edge in owner['path'])
        self.assertGreater(skipped, 0)
        self.open(report(trace), 'view=generations&generation=1')
        self.find('[aria-label=Growth] .row', owner['type'])
        self.find('aside .chain', f'… {skipped} more …')

    def test_a_closure_inside_its_owner_is_named_by_its_capture(self):
        trace = record(HERE / 'programs/archive.cpp')
        self.assertIn('weaken: archive', run(HEAPSCOPE, 'leaks', trace, statuses=(1,)))
        self.open(report(trace))
        self.find('.finding a', 'the capture of archive in Archive.on_close')

    def test_a_chosen_snapshot_without_leaks_answers_only_for_its_moment(self):
        trace = record(HERE / 'programs/tidy.c')
        with view(trace) as served:
            for url in [report(trace), served]:
                self.open(url, 'view=leaks&snapshot=0')
                self.find('.empty', 'only for this process at the moment of this snapshot')

    def test_a_snapshot_can_be_chosen(self):
        self.open(report(record(SHOP)), 'view=graph')
        self.click('[aria-label=Snapshot] option', 'morning')
        self.wait(lambda: ('order', 100) in [(row['name'], row['count'])
                                             for row in self.rows('Types and their instances')])

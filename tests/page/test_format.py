import json

from harness import ROOT, PageTest, run


class Format(PageTest):
    def test_units_are_those_of_the_terminal(self):
        script = run('esbuild', ROOT / 'viewer/web/page/model/format.ts', '--bundle', '--global-name=format')
        for kind, examples in json.loads((ROOT / 'tests/analysis/units.json').read_text()).items():
            amounts, texts = map(list, zip(*examples))
            self.assertEqual(self.driver.execute_script(f'{script}; return arguments[0].map(format.{kind})', amounts),
                             texts)

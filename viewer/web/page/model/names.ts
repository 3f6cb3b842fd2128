// The parts of a name, in the order in which they are dropped: "clang::", "Parser::" and "ParseStatement".
export function partsOf(name: string): [namespace: string, owner: string, last: string] {
  // Only Swift and its like part scopes with dots; a file's name has them too.
  const separator = name.includes('::') || /\.so\b|\+0x| at /.test(name) ? '::' : '.';
  const starts = [0, 0];
  let depth = 0;
  for (let at = 0; at < name.length; at++) {
    if ('<([{'.includes(name[at])) depth++;
    else if ('>)]}'.includes(name[at])) depth = Math.max(depth - 1, 0);
    else if (depth === 0 && name.startsWith(separator, at) && at + separator.length < name.length)
      starts.push(at + separator.length);
  }
  const [owner, last] = starts.slice(-2);
  return [name.slice(0, owner), name.slice(owner, last), name.slice(last)];
}

const withoutInnerScopes = (name: string): string =>
  name.replace(/<.*>/, (inside) => inside.replace(/\b\w+(::|\.)(?=[A-Za-z_])/g, ''));

// Ever shorter forms of a name. Swift's "closure #1 in" stays for as long as the class does.
function formsOf(name: string): string[] {
  const [namespace, owner, last] = partsOf(name);
  const phrase = /^[^<]* (?:in|for|of) /.exec(namespace)?.[0] ?? '';
  return [name, phrase + owner + last, ...[phrase + owner + last, owner + last, last].map(withoutInnerScopes)];
}

// At most `length` characters, cut where the name carries least: its namespace, then its class, then its end.
export function abridge(name: string, length: number): string {
  if (name.length <= length) return name;
  const forms = formsOf(name);
  return forms.find((form) => form.length <= length) ?? `${forms[forms.length - 1].slice(0, length - 1)}…`;
}

// A type among others on one line: "vector<Node>" for "std::vector<YAML::Node>". A closure keeps its function.
export function bareType(name: string): string {
  return formsOf(name)[/^[^<]* (?:in|at) /.test(name) ? 2 : 4];
}

// Prepares the README and the manual for the package. The editor's page for an extension follows only web links and
// its own anchors, and shows only web images. So that page gets the manual appended, and the pictures stay with a
// copy of the pages, which "Open the manual" shows.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { posix } from 'node:path';

const PICTURE = '_Run **Switchboard: Open the manual** to read this with its pictures._';
const pages = ['README.md', ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];

const anchorOf = (page: string, fragment?: string) => [page.replace(/\W/g, '-'), fragment].filter(Boolean).join('--');
const fragmentOf = (heading: string) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

function withAnchors(page: string, prose: string): string {
  return prose
    .replace(/!\[[^\]]*\]\((?!https:)[^)]*\)(\n\n_.*_$)?/gm, PICTURE)
    .replace(/\[([^\]]*)\]\((?!https?:)([^)#]*)#?([^)]*)\)/g, (_, text, path, fragment) => {
      const target = path ? posix.join(posix.dirname(page), path) : page;
      return pages.includes(target) ? `[${text}](#${anchorOf(target, fragment)})` : text;
    })
    .replace(/^#+ (.*)$/gm, (line, heading) => `${line} <a id="${anchorOf(page, fragmentOf(heading))}"></a>`);
}

const sections = pages.map((page) => {
  const parts = readFileSync(page, 'utf8').split(/(^```[\s\S]*?^```)/m);
  const text = parts.map((part, index) => (index % 2 ? part : withAnchors(page, part))).join('');
  return `<a id="${anchorOf(page)}"></a>\n\n${text}`;
});
writeFileSync('dist/details.md', sections.join('\n'));

rmSync('dist/manual', { recursive: true, force: true });
for (const path of ['README.md', 'CHANGELOG.md', 'LICENSE', 'docs'])
  cpSync(path, `dist/manual/${path}`, { recursive: true });

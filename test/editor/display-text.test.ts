import assert from 'node:assert/strict';
import { escapeHtml, escapeMarkdown, formatCount, formatDollars, hideHome, plain } from '../../src/editor/ui/text.ts';

describe('text on display', () => {
  it('forms no link or icon, and reads the same', () => {
    const text = '[Fix it](command:workbench.action.quit) $(check) costs $5 (or so)';
    assert.doesNotMatch(plain(text), /\]\(|\$\(/);
    assert.equal(plain(text).replaceAll('\u200b', ''), text);
  });

  it('forms no Markdown or HTML', () => {
    assert.equal(escapeMarkdown('**a**\n# <b>'), '\\*\\*a\\*\\* \\# \\<b\\>');
    assert.equal(escapeHtml('<a title="x">&'), '&#60;a title=&#34;x&#34;&#62;&#38;');
  });

  it('rounds counts to three digits', () => {
    const counts = [0, 999, 1000, 32_768, 999_999, 1_048_576, 2.5e9];
    assert.deepEqual(counts.map(formatCount), ['0', '999', '1K', '32.8K', '1M', '1.05M', '2.5B']);
  });

  it('shows only what is free as zero', () => {
    const amounts = [0, 0.000001, 0.00042, 0.075, 3, 12.345];
    assert.deepEqual(amounts.map(formatDollars), ['$0.00', '<$0.0001', '$0.00042', '$0.075', '$3.00', '$12.35']);
  });
});

describe('a report', () => {
  it('hides the home folder in any letter case and with either slash', () => {
    const text = String.raw`c:\users\zoë (x)\.codex, C:/Users/Zoë (X)/bin`;
    assert.equal(hideHome(text, String.raw`C:\Users\Zoë (X)`), String.raw`~\.codex, ~/bin`);
    assert.equal(hideHome('/usr/bin', '/'), '/usr/bin');
  });
});

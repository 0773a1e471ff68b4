// The JSON of a view. core/previews/view.py makes it.

/**
 * @typedef {[style: string, text: string]} Token
 * @typedef {string | string[]} Line Its text, or its unchanged and changed pieces by turns.
 * @typedef {{ sign: string, lines: Line[], is_folded?: boolean }} Block
 * @typedef {{ title?: string, notes?: string[] }} Labels
 * @typedef {Labels & { kind: "note", text: string, is_warning: boolean }} NoteView
 * @typedef {Labels & { kind: "code", tokens: Token[] }} CodeView
 * @typedef {Labels & { kind: "diff", blocks: Block[], added: number, removed: number,
 *   is_numbered: boolean }} DiffView
 * @typedef {Labels & { kind: "table", columns: string[], rows: string[][], has_index: boolean,
 *   row_count: number, column_count: number }} TableView
 * @typedef {Labels & { kind: "image", media_type: string, data: string, width: number,
 *   height: number, source?: string }} ImageView
 * @typedef {Labels & { kind: "group", views: DiffView[] }} GroupView
 * @typedef {NoteView | CodeView | DiffView | TableView | ImageView | GroupView} View
 */

export {};

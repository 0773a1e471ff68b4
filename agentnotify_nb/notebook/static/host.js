// What JupyterLab and Notebook 7 offer beyond widgets. Elsewhere these do less, and never fail.

// Put `data` in place of the panel's live output. The kernel does that itself, but its message cannot
// reach a page that was loaded since the cell began, and a dead kernel sends none.
export function replaceOutput(model, anchor, data) {
  for (const { outputs } of model.widget_manager?.context?.model?.cells ?? []) {
    for (let index = 0; index < (outputs?.length ?? 0); index++) {
      const shown = outputs.get(index).data;
      if (!shown["application/vnd.jupyter.widget-view+json"] || !String(shown["text/html"]).includes(anchor)) continue;
      outputs.set(index, { output_type: "display_data", data, metadata: {} });
    }
  }
}

export function reveal(element) {
  const notebook = element?.closest(".jp-NotebookPanel");
  const tab = notebook && document.querySelector(`.lm-TabBar-tab[data-id="${CSS.escape(notebook.id)}"]`);
  if (tab && !tab.classList.contains("lm-mod-current")) {
    const { left, top, height } = tab.getBoundingClientRect();
    const where = { bubbles: true, clientX: left + 10, clientY: top + height / 2 };
    for (const type of ["pointerdown", "pointerup"]) tab.dispatchEvent(new PointerEvent(type, where));
  }
  // Twice: cells that were out of sight learn their true height only as they come into view.
  const scroll = () => element?.scrollIntoView({ block: "center" });
  scroll();
  setTimeout(scroll, 150);
}

// What JupyterLab and Notebook 7 offer beyond widgets. Elsewhere these do less, and never fail.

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

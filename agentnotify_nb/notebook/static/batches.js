// Answering all open prompts of one tool together. Each card sends its own answer, edits included.

export function offerBatches(cards) {
  const byTool = new Map();
  for (const card of cards) {
    if (card.prompt.tool) byTool.set(card.prompt.tool, [...(byTool.get(card.prompt.tool) ?? []), card]);
  }
  for (const batch of byTool.values()) for (const card of batch) card.setBatch(batch);
}

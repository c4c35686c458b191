"use strict";

const WARNINGS = {
  empty: "There is nothing here to judge.",
  unknown_words: "The detector knows almost none of these words, as with another language. Do not go by the score.",
  truncated: "The text is longer than the detector reads, so only its beginning was judged.",
};
const UNJUDGED = ["empty", "unknown_words"];
const FAINTEST = 0.05; // of the strongest weight
const element = (id) => document.getElementById(id);

async function post(path, body) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function showVerdict({ p_fake, prediction, warning }) {
  const judged = !UNJUDGED.includes(warning);
  element("verdict").textContent = judged ? `Reads like ${prediction} news` : "Cannot be judged";
  element("verdict").className = element("bar").className = judged ? prediction : "soft";
  element("score").textContent = element("bar").style.width = `${(100 * p_fake).toFixed(1)}%`;
  element("warning").textContent = WARNINGS[warning] ?? warning;
  element("marked").replaceChildren();
  element("result").hidden = false;
  return judged;
}

function showMarks(pieces) {
  const strongest = pieces.reduce((most, [, weight]) => Math.max(most, Math.abs(weight)), 0);
  for (const [piece, weight] of pieces) {
    const strength = Math.abs(weight) / strongest;
    if (!(strength >= FAINTEST)) {
      element("marked").append(piece);
      continue;
    }
    const mark = document.createElement("mark");
    mark.textContent = piece;
    mark.title = weight.toPrecision(2);
    mark.className = weight > 0 ? "for-fake" : "for-real";
    mark.style.setProperty("--strength", `${10 + 45 * strength}%`);
    element("marked").append(mark);
  }
}

document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [text, title] = [element("text").value, element("title").value || null];
  const [button, status] = [document.querySelector("button"), element("status")];
  button.disabled = element("result").hidden = true;
  status.textContent = "Judging…";
  try {
    const { predictions } = await post("predict", { texts: [text], titles: [title] });
    if (showVerdict(predictions[0])) {
      status.textContent = "Weighing the words…";
      const { title_pieces, pieces } = await post("explain", { text, title });
      showMarks(title ? [...title_pieces, ["\n", 0], ...pieces] : pieces);
    }
    status.textContent = "";
  } catch (error) {
    status.textContent = `${element("result").hidden ? "No verdict" : "The words are not marked"}. ${error.message}`;
  } finally {
    button.disabled = false;
  }
});

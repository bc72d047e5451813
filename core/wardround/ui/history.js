// Streamlit makes one entry in the browser's history for a page, and another for the run or kind that
// the page adds to its address. So that one press of Back undoes one step, a step makes one entry.
if (!window.wardroundHistory) {
  const state = (window.wardroundHistory = { asked: false });
  const push = history.pushState.bind(history);
  for (const name of ["click", "keydown", "pointerdown"]) {
    addEventListener(name, () => (state.asked = true), true);
  }
  history.pushState = (...entry) => {
    if (state.asked) push(...entry);
    else history.replaceState(...entry);
    state.asked = false;
  };
}

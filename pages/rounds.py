from wardround.ui import page

page.start("Rounds")
